"""What in an inspection report needs attention, in words. The page and the terminal both lead with it."""

from collections.abc import Iterator

from bridge.cards.formats import age
from routing.calls import Json

STUCK_NAMED = 3


def alerts(report: Json) -> Iterator[str]:
    stuck = [actor for actor in report["actors"] if actor["stuck"]]
    # The holder of a store's lock comes first, since the others are probably waiting for it.
    stuck.sort(key=lambda actor: (not actor["stuck"]["holds_store"], -actor["busy_seconds"]))
    for actor in stuck[:STUCK_NAMED]:
        where = actor["stuck"]
        holding = ", holding the lock of a store" if where["holds_store"] else ""
        yield (
            f"{actor['kind']} {actor['name']} is stuck: {age(actor['busy_seconds'])} on one {where['message']} message,"
            f" at {where['at']}{holding}"
        )
    if stuck[STUCK_NAMED:]:
        yield f"{len(stuck)} actors are stuck in all"
    for profile in report["profiles"]:
        about = f"Profile {profile['name']}"
        if profile["problem"]:
            yield f"{about}: {profile['problem']}"
        for chat_id, left in profile.get("flood_waits", {}).items():
            yield f"{about}: chat {chat_id} is in a flood wait for {left:.0f} s"
        for chat in (chat for chat in profile.get("chats", ()) if chat["slowed_for"]):
            yield (
                f"{about}: Telegram asked the bot to slow down, so chat {chat['chat_id']} gets"
                f" {chat['rate'] / chat['full_rate']:.0%} of its usual rate for another {age(chat['slowed_for'])}"
            )
        for cap in (cap for cap in profile["caps"] if cap["reached"]):
            yield f"{about}: the {cap['period']} cap of {cap['follower'] or 'all followers'} is reached"
