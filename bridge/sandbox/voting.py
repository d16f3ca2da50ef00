"""Votes in a poll. Its forwards are the same poll, and only the bot that made it hears of it."""

from bridge.sandbox.bots import Bot
from routing.calls import Json


def cast_vote(bot: Bot, poll: Json, voter: Json, option_ids: list[int]) -> None:
    """No options takes the vote back. Raises a ValueError for a vote that the apps would not let anyone cast."""
    votes, options = bot.votes.setdefault(poll["id"], {}), poll["options"]
    if poll["is_closed"] or (voter["id"] in votes and not poll["allows_revoting"]):
        raise ValueError("this poll takes no more votes from that person")
    if not set(option_ids) <= set(range(len(options))) or (len(option_ids) > 1 and not poll["allows_multiple_answers"]):
        raise ValueError("this poll has no such choice")
    votes[voter["id"]] = option_ids
    if not option_ids:
        del votes[voter["id"]]
    counted = [each | {"voter_count": sum(at in ids for ids in votes.values())} for at, each in enumerate(options)]
    if not poll["is_anonymous"]:
        chosen = {
            "option_ids": option_ids,
            "option_persistent_ids": [options[at]["persistent_id"] for at in option_ids],
        }
        bot.updates.push("poll_answer", {"poll_id": poll["id"], "user": voter} | chosen)
    show_poll(bot, poll | {"options": counted, "total_voter_count": len(votes)})


def show_poll(bot: Bot, poll: Json) -> None:
    for chat in bot.chats.values():
        showing = {key: each for key, each in chat.messages.items() if each.get("poll", {}).get("id") == poll["id"]}
        chat.messages.update({key: each | {"poll": poll} for key, each in showing.items()})
    bot.updates.push("poll", poll)
    bot.lock.notify_all()
