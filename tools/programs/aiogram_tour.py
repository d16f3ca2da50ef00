"""What aiogram's own examples leave out: an inline keyboard, a poll, an album and files."""

import os

from aiogram import Bot, Dispatcher, F
from aiogram.filters import Command
from aiogram.types import BufferedInputFile, FSInputFile, InputMediaPhoto
from aiogram.utils.keyboard import InlineKeyboardBuilder

dispatcher = Dispatcher()


@dispatcher.message(Command("menu"))
async def menu(message):
    await message.answer(
        "Ready?", reply_markup=InlineKeyboardBuilder().button(text="Go", callback_data="go").as_markup()
    )


@dispatcher.callback_query()
async def go(tap):
    await tap.answer()
    await tap.message.edit_text("Gone")


@dispatcher.message(Command("poll"))
async def poll(message):
    await message.answer_poll("Lunch?", ["Soup", "Pie"], is_anonymous=False)


@dispatcher.poll_answer()
async def count(answer, bot):
    await bot.send_message(answer.user.id, f"Option {answer.option_ids[0]}")


@dispatcher.message(Command("album"))
async def album(message):
    await message.answer_media_group([InputMediaPhoto(media=FSInputFile(os.environ["PICTURE"])) for _ in range(6)])
    await message.answer("That was six")


@dispatcher.message(F.document)
async def shout(message, bot):
    content = await bot.download(message.document)
    await message.answer_document(BufferedInputFile(content.read().upper(), "loud.txt"))


dispatcher.run_polling(Bot(os.environ["TELEGRAM_BOT_TOKEN"]))
