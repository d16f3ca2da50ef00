"""Stands in for a LingTai agent behind LingTai's own Telegram client, which answers its commands by itself."""

import os
import threading
from pathlib import Path

from lingtai.mcp_servers.telegram.account import TelegramAccount, inline_keyboard_yes_no

CHAT = int(os.environ["TELEGRAM_CHAT_ID"])


def answer(_, update):
    if tap := update.get("callback_query"):
        account.edit_message(CHAT, tap["message"]["message_id"], f"You said {tap['data']}")
    elif document := update["message"].get("document"):
        Path("loud.txt").write_bytes(account.get_file(document["file_id"])[1].upper())
        account.send_document(CHAT, "loud.txt")
    else:
        asked = update["message"]["message_id"]
        account.send_chat_action(CHAT)
        account.set_message_reaction(CHAT, asked, [{"type": "emoji", "emoji": "👀"}])
        account.send_photo(CHAT, os.environ["PICTURE"], "The plan")
        account.send_message(CHAT, "Shall I?", inline_keyboard_yes_no(), reply_to_message_id=asked)


account = TelegramAccount("main", os.environ["TELEGRAM_BOT_TOKEN"], [CHAT], on_message=answer)
account.start()
threading.Event().wait()
