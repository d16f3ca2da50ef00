"""A python-telegram-bot echo bot with a button and files. It knows nothing of Threadline or of threads."""

import os

from telegram import InlineKeyboardButton, InlineKeyboardMarkup
from telegram.ext import Application, CallbackQueryHandler, CommandHandler, MessageHandler, filters


async def echo(update, context):
    await update.message.reply_text(f"ptb: {update.message.text}")


async def menu(update, context):
    keyboard = InlineKeyboardMarkup([[InlineKeyboardButton("Go", callback_data="go")]])
    await context.bot.send_message(update.effective_chat.id, "Ready?", reply_markup=keyboard)


async def tapped(update, context):
    await update.callback_query.answer("ptb")
    await update.callback_query.edit_message_text(f"ptb: tapped {update.callback_query.data}")


async def shout_file(update, context):
    file = await update.message.document.get_file()
    content = await file.download_as_bytearray()
    await update.message.reply_document(bytes(content).upper(), filename="loud.txt")


base = os.environ["BASE_URL"]
app = Application.builder().token(os.environ["TOKEN"]).base_url(f"{base}/bot").base_file_url(f"{base}/file/bot").build()
app.add_handler(CommandHandler("menu", menu))
app.add_handler(CallbackQueryHandler(tapped))
app.add_handler(MessageHandler(filters.Document.ALL, shout_file))
app.add_handler(MessageHandler(filters.TEXT, echo))
app.run_polling()
