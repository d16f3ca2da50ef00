"""One silent message that lists the prompts that wait, with buttons to drop or run them. Only workers call this."""

from bridge import backoff
from bridge.client.follower import Follower
from bridge.client.turns import Turn
from bridge.follower.agents.incoming.inbox import Tapped
from bridge.protocol.parts import keyboard
from bridge.protocol.views import View
from bridge.text import one_line
from routing.attachments import attachments_of
from routing.commands import command_of

CARD_NAME = "waiting list"
MAX_LISTED = 12
BUTTONS_A_ROW = 3
DROP, DROP_HELD, RUN_HELD = "drop", "drop-held", "run-held"
WAITING = "⏳ Waiting for the next turn. Edit a message to change its prompt."
CANNOT_STEER = "This agent takes no message in the middle of a turn. /stop ends the turn."
HELD = "⏸ These were waiting when the turn was cut short. Do you still want them?"


def review(client: Follower, *, can_steer: bool) -> None:
    """Makes the card match the queue. It is there only while something waits."""
    _show(client, can_steer=can_steer, repost_for=())


def show_again(client: Follower, *, can_steer: bool, is_asked_for: bool) -> None:
    """Unasked, it moves to the bottom only if it holds a question."""
    repost_for = ("held", "queued") if is_asked_for else ("held",)
    if not _show(client, can_steer=can_steer, repost_for=repost_for) and is_asked_for:
        client.post(View("No prompt is waiting."), silent=True)


def take_tap(client: Follower, tap: Tapped) -> str:
    """Returns what to tell the owner. A button names the turns that were listed, so a late tap touches no others."""
    if tap.verb == DROP and client.drop_turn(tap.number):
        return "Dropped."
    if tap.verb in (RUN_HELD, DROP_HELD) and client.release_turns(tap.number, drop=tap.verb == DROP_HELD):
        return "Queued." if tap.verb == RUN_HELD else "Dropped."
    return "That prompt is no longer waiting."


@backoff.while_refused(lambda refusal: refusal.is_temporary, backoff.REFUSED).wraps
def _show(client: Follower, *, can_steer: bool, repost_for: tuple[str, ...]) -> bool:
    """Returns whether anything waits. The leader sends only a card's newest content, and when the chat has room."""
    turns = client.list_turns()
    held, queued = ([turn for turn in turns if turn.state == state] for state in ("held", "queued"))
    if held or queued:
        is_behind_turn = any(turn.state == "running" for turn in turns)
        listing = _listing(held, queued, is_unsteerable=is_behind_turn and not can_steer)
        repost = any(turn.state in repost_for for turn in turns)
        client.call("putCard", name=CARD_NAME, pin=False, repost=repost, **listing.params())
    else:
        client.call("deleteCard", name=CARD_NAME)
    return bool(held or queued)


def summary(turn: Turn, limit: int = 60) -> str:
    kind = next((each.kind for each in attachments_of(turn.messages[0])), "message")
    command = command_of(turn.messages[0])
    return (
        one_line(command.argument if command and command.name == "queue" else turn.text, limit)
        or f"({kind.replace('_', ' ')})"
    )


def _listing(held: list[Turn], queued: list[Turn], *, is_unsteerable: bool) -> View:
    numbers = {turn.id: number for number, turn in enumerate([*held, *queued][:MAX_LISTED], 1)}

    def section(heading: str, turns: list[Turn]) -> str:
        lines = [f"{numbers[turn.id]}. {summary(turn)}" for turn in turns if turn.id in numbers]
        if unlisted := len(turns) - len(lines):
            lines.append(f"and {unlisted} more")
        return "\n".join([heading, *lines]) if turns else ""

    sections = [section(HELD, held), section(WAITING, queued), CANNOT_STEER if queued and is_unsteerable else ""]
    drops = [(f"Drop {number}", f"{DROP}:{turn_id}") for turn_id, number in numbers.items()]
    rows = [drops[start : start + BUTTONS_A_ROW] for start in range(0, len(drops), BUTTONS_A_ROW)]
    if len(held) == 1:
        rows.insert(0, [("▶️ Run it", f"{RUN_HELD}:{held[-1].id}")])
    elif held:
        rows.insert(0, [("▶️ Run them", f"{RUN_HELD}:{held[-1].id}"), ("Drop them", f"{DROP_HELD}:{held[-1].id}")])
    return View("\n\n".join(filter(None, sections)), reply_markup=keyboard(rows))
