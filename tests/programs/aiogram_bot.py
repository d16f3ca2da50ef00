"""An aiogram echo bot with a button and files. It knows nothing of Threadline or of threads."""

import os

from aiogram import Bot, Dispatcher, F
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.filters import Command
from aiogram.types import BotCommand, BufferedInputFile, InlineKeyboardButton, InlineKeyboardMarkup

dispatcher = Dispatcher()


@dispatcher.startup()
async def announce(bot):
    await bot.delete_webhook()
    await bot.set_my_commands([BotCommand(command="menu", description="Show a button")])


@dispatcher.message(Command("menu"))
async def menu(message, bot):
    keyboard = InlineKeyboardMarkup(inline_keyboard=[[InlineKeyboardButton(text="Go", callback_data="go")]])
    await bot.send_message(message.chat.id, "Ready?", reply_markup=keyboard)


@dispatcher.callback_query()
async def tapped(query):
    await query.answer("aiogram")
    await query.message.edit_text(f"aiogram: tapped {query.data}")


@dispatcher.message(F.document)
async def shout_file(message, bot):
    content = await bot.download(message.document)
    await message.answer_document(BufferedInputFile(content.read().upper(), "loud.txt"))


@dispatcher.message(F.text)
async def echo(message):
    await message.reply(f"aiogram: {message.text}")


session = AiohttpSession(api=TelegramAPIServer.from_base(os.environ["BASE_URL"]))
dispatcher.run_polling(Bot(os.environ["TOKEN"], session))
