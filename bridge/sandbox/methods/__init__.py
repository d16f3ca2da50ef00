"""The Bot API's methods, by lower-case name. Each checks its parameters in Telegram's order."""

from collections.abc import Callable
from functools import partial

from bridge.sandbox.bots import Bot
from bridge.sandbox.methods import account, changing, sending, stickers, topics
from bridge.sandbox.params import Params

Method = Callable[[Bot, Params], object]

_NAMED: dict[str, Method] = {
    "getMe": account.get_me,
    "getFile": account.get_file,
    "getStickerSet": stickers.get_sticker_set,
    "answerCallbackQuery": account.answer_callback_query,
    "setMyCommands": account.set_my_commands,
    "getMyCommands": account.get_my_commands,
    "deleteMyCommands": account.delete_my_commands,
    "setWebhook": account.set_webhook,
    "deleteWebhook": account.delete_webhook,
    "getWebhookInfo": account.get_webhook_info,
    "sendMessage": sending.send_message,
    "sendRichMessage": sending.send_rich_message,
    "sendMediaGroup": sending.send_media_group,
    "sendChatAction": sending.send_chat_action,
    "sendMessageDraft": sending.send_draft,
    "sendRichMessageDraft": sending.send_draft,
    "copyMessage": sending.copy_message,
    "forwardMessage": sending.forward_message,
    **{f"send{kind.replace('_', '')}": partial(sending.send_media, kind) for kind in sending.MEDIA_KINDS},
    "editMessageText": changing.edit_text,
    "editMessageCaption": changing.edit_caption,
    "editMessageMedia": changing.edit_media,
    "editMessageReplyMarkup": changing.edit_reply_markup,
    "deleteMessage": changing.delete_message,
    "deleteMessages": changing.delete_messages,
    "setMessageReaction": changing.set_reaction,
    "pinChatMessage": changing.pin,
    "unpinChatMessage": changing.unpin,
    "createForumTopic": topics.create,
    "editForumTopic": topics.edit,
    "deleteForumTopic": topics.delete,
    "closeForumTopic": partial(topics.set_closed, True),
    "reopenForumTopic": partial(topics.set_closed, False),
}

METHODS = {name.lower(): method for name, method in _NAMED.items()}
