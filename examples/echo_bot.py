"""An ordinary python-telegram-bot program. Only its token and base URL make it a follower.

pip install python-telegram-bot
threadline key add echo      # and export the THREADLINE_URL that it prints
python echo_bot.py
"""

import os

from telegram.ext import Application, MessageHandler, filters


async def echo(update, context):
    await update.message.reply_text(update.message.text)


base, _, key = os.environ["THREADLINE_URL"].rpartition("/bot")
app = Application.builder().token(key).base_url(f"{base}/bot").base_file_url(f"{base}/file/bot").build()
app.add_handler(MessageHandler(filters.TEXT, echo))
app.run_polling()
