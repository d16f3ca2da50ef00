"""What pyTelegramBotAPI's own examples leave out: an answer to a vote, an album and files."""

import os
from pathlib import Path

from telebot import TeleBot
from telebot.types import InputMediaPhoto

bot = TeleBot(os.environ["TELEGRAM_BOT_TOKEN"])


@bot.message_handler(commands=["poll"])
def poll(message):
    bot.send_poll(message.chat.id, "Lunch?", ["Soup", "Pie"], is_anonymous=False)


@bot.poll_answer_handler()
def count(answer):
    bot.send_message(answer.user.id, f"Option {answer.option_ids[0]}")


@bot.message_handler(commands=["album"])
def album(message):
    picture = Path(os.environ["PICTURE"]).read_bytes()
    bot.send_media_group(message.chat.id, [InputMediaPhoto(picture) for _ in range(6)])
    bot.send_message(message.chat.id, "That was six")


@bot.message_handler(content_types=["document"])
def shout(message):
    content = bot.download_file(bot.get_file(message.document.file_id).file_path)
    bot.send_document(message.chat.id, content.upper(), visible_file_name="loud.txt")


bot.infinity_polling()
