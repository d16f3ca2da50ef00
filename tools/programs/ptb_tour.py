"""What python-telegram-bot's own examples leave out: an album and files."""

import os
from pathlib import Path

from telegram import InputMediaPhoto
from telegram.ext import Application, CommandHandler, MessageHandler, filters


async def album(update, _):
    picture = Path(os.environ["PICTURE"]).read_bytes()
    await update.message.reply_media_group([InputMediaPhoto(picture) for _ in range(6)])
    await update.message.reply_text("That was six")


async def shout(update, _):
    content = await (await update.message.document.get_file()).download_as_bytearray()
    await update.message.reply_document(bytes(content).upper(), filename="loud.txt")


application = Application.builder().token(os.environ["TELEGRAM_BOT_TOKEN"]).build()
application.add_handlers([CommandHandler("album", album), MessageHandler(filters.Document.ALL, shout)])
application.run_polling()
