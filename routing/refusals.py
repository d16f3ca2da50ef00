"""The parts of the Bot API that no key may use, by the reason that its caller is given."""

_METHODS = {
    "it would stop the bot for every thread": "logOut close",
    "the leader makes and removes topics, one for each name": """
        createForumTopic deleteForumTopic closeForumTopic reopenForumTopic
    """,
    "it would also undo the pins of the leader and of other followers; unpin each message by its id": """
        unpinAllChatMessages unpinAllForumTopicMessages unpinAllGeneralForumTopicMessages
    """,
    "it changes the whole chat, which other followers share": """
        setChatTitle setChatDescription setChatPhoto deleteChatPhoto setChatPermissions setChatStickerSet
        deleteChatStickerSet leaveChat editGeneralForumTopic closeGeneralForumTopic reopenGeneralForumTopic
        hideGeneralForumTopic unhideGeneralForumTopic
    """,
    "it uses the bot's powers over a chat's members, which no key has": """
        banChatMember kickChatMember unbanChatMember restrictChatMember promoteChatMember banChatSenderChat
        unbanChatSenderChat setChatAdministratorCustomTitle setChatMemberTag deleteMessageReaction
        deleteAllMessageReactions exportChatInviteLink createChatInviteLink editChatInviteLink revokeChatInviteLink
        createChatSubscriptionInviteLink editChatSubscriptionInviteLink approveChatJoinRequest declineChatJoinRequest
        answerChatJoinRequestQuery sendChatJoinRequestWebApp
    """,
    "it reads about people, and a key reads only its own thread": """
        getChatAdministrators getChatMemberCount getChatMembersCount getUserProfilePhotos getUserProfileAudios
        getUserPersonalChatMessages getUserChatBoosts getUserGifts getChatGifts
    """,
    "it changes a profile that is seen outside this thread": """
        setMyProfilePhoto removeMyProfilePhoto setUserEmojiStatus verifyUser verifyChat removeUserVerification
        removeChatVerification
    """,
    "payments, Stars and gifts belong to the bot's owner": """
        sendInvoice createInvoiceLink sendPaidMedia answerShippingQuery answerPreCheckoutQuery refundStarPayment
        editUserStarSubscription getMyStarBalance getStarTransactions getAvailableGifts sendGift giftPremiumSubscription
    """,
    "it acts for a business account, outside the bot's own chats": """
        getBusinessConnection readBusinessMessage deleteBusinessMessages setBusinessAccountName setBusinessAccountBio
        setBusinessAccountUsername setBusinessAccountProfilePhoto removeBusinessAccountProfilePhoto
        setBusinessAccountGiftSettings getBusinessAccountGifts getBusinessAccountStarBalance
        transferBusinessAccountStars convertGiftToStars upgradeGift transferGift postStory repostStory editStory
        deleteStory sendChecklist editMessageChecklist
    """,
    "it serves queries that belong to no thread, and so reach no follower": """
        answerInlineQuery answerWebAppQuery answerGuestQuery savePreparedInlineMessage savePreparedKeyboardButton
        answerCustomQuery sendCustomRequest
    """,
    "games and Telegram Passport are set up for the whole bot, with @BotFather": """
        sendGame setGameScore getGameHighScores setPassportDataErrors
    """,
    "it acts in a channel, and a key reaches its own chat only": "approveSuggestedPost declineSuggestedPost",
    "the leader keeps no record of ephemeral messages, so it cannot tell whose one is": """
        editEphemeralMessageText editEphemeralMessageCaption editEphemeralMessageMedia editEphemeralMessageReplyMarkup
        deleteEphemeralMessage
    """,
    "it gives control of other bots": """
        getManagedBotToken replaceManagedBotToken getManagedBotAccessSettings setManagedBotAccessSettings
    """,
    "sticker sets belong to the whole bot": """
        uploadStickerFile createNewStickerSet addStickerToSet replaceStickerInSet deleteStickerFromSet deleteStickerSet
        setStickerPositionInSet setStickerEmojiList setStickerKeywords setStickerMaskPosition setStickerSetTitle
        setStickerSetThumbnail setStickerSetThumb setCustomEmojiStickerSetThumbnail
    """,
    "it gives out files that were neither sent nor received in this thread": """
        getCustomEmojiStickers getForumTopicIconStickers
    """,
}
# By lower-case name.
REFUSED_METHODS = {
    name.lower(): f"{name} is refused: {reason}" for reason, names in _METHODS.items() for name in names.split()
}

_BUTTONS = {
    "it starts an inline query, which belongs to no thread and reaches no follower": """
        switch_inline_query switch_inline_query_current_chat switch_inline_query_chosen_chat
    """,
    "a login is checked with the bot's own token, which no follower has": "login_url",
    "it works only on a game, which no key can send": "callback_game",
    "it works only on an invoice, which no key can send": "pay",
}
REFUSED_BUTTONS = {
    name: f"a button with {name} is refused: {reason}" for reason, names in _BUTTONS.items() for name in names.split()
}

# Dropping one of these would change what its caller meant: a message for one person would be shown to all.
_PARAMETERS = {
    "it would act for a business account, outside the bot's own chats": "business_connection_id",
    "it names a place in a channel, and a key reaches its own thread only": "direct_messages_topic_id",
    "it names a message in any chat, and a key acts on its own messages only": "inline_message_id",
    "payments, Stars and gifts belong to the bot's owner": "allow_paid_broadcast suggested_post_parameters",
    "it changes who sees a message, and the leader keeps no record of ephemeral messages": """
        ephemeral_message_parameters ephemeral_message_id receiver_user_id callback_query_id
    """,
}
REFUSED_PARAMETERS = REFUSED_BUTTONS | {
    name: f"{name} is refused: {reason}" for reason, names in _PARAMETERS.items() for name in names.split()
}

NO_WEBHOOKS = "a webhook is refused: it would take every thread's updates from the leader; use getUpdates"
