"""Draws an inspection report in a terminal. Every cell is literal text, never rich's markup."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import convert
from rich.console import Group, RenderableType
from rich.text import Text

from bridge.cards.formats import age, dollars, spent_dollars
from bridge.leader.dashboard.alerts import alerts
from bridge.protocol.results import CapFigures, FollowerStatus
from bridge.table import Row, literal, plain_table
from bridge.text import plural
from bridge.usage.report import ESTIMATE
from routing.calls import Json
from routing.failures import Refusal

EVENTS_SHOWN = 5
STATE_STYLES = {"waiting for you": "bold yellow", "paused": "red", "working": "cyan", "idle": "green"}


def screen(report: Json | Refusal) -> RenderableType:
    """The most pressing comes first, since a live view is cut off at the bottom."""
    if isinstance(report, Refusal):
        return literal(f"Waiting for a leader: {report}", "yellow")
    leader, profiles = report["leader"], report["profiles"]
    title = "Leader at {url}, pid {pid}, epoch {epoch}".format(**leader) + f", up {age(leader['uptime_seconds'])}"

    def listed(key: str) -> list[Json]:
        return [{"profile": profile["name"], **item} for profile in profiles for item in profile.get(key, ())]

    def named(item: Json, name: object) -> str:
        return f"{item['profile']}/{name}" if len(profiles) > 1 else str(name)

    def events(key: str) -> Iterator[Row]:
        for each in sorted(listed(key), key=lambda each: -each["at"])[:EVENTS_SHOWN]:
            moment = f"{datetime.fromtimestamp(each['at']):%F %T}"
            yield moment, each["profile"], each.get("follower"), each["operation"], each["reason"]

    followers = [(named(each, each["name"]), *_follower(convert(each, FollowerStatus))) for each in report["followers"]]
    caps = [(named(cap, cap["follower"] or "all followers"), *_cap(convert(cap, CapFigures))) for cap in listed("caps")]
    chats = [(named(chat, chat["chat_id"]), *_chat(chat)) for chat in listed("chats")]
    unknown = [row[:-1] for row in events("unknown_outcomes")]
    dropped = [
        (each["parameter"], each["method"], named(each, each["follower"]), each["calls"])
        for each in sorted(listed("dropped_parameters"), key=lambda each: -each["calls"])[:EVENTS_SHOWN]
    ]
    is_empty = not followers and all(profile["answering"] for profile in profiles)
    has_costs = caps or any(each["today"] for each in report["followers"])
    return Group(
        literal(title, "bold"),
        *(literal(f"Profile {profile['name']}: {_summary(profile)}") for profile in profiles if profile["answering"]),
        *(literal(f"! {alert}", "bold red") for alert in alerts(report)),
        *(
            literal(_unnamed(each), STATE_STYLES["waiting for you"])
            for each in profiles
            if each.get("unnamed_questions")
        ),
        *([literal("\nNo followers yet. Start one with `threadline follower claude`.")] if is_empty else []),
        *_table(("Follower", "State", "Today", "Inbox", "Turns", "Outbox", "Thread", "Generation"), followers),
        *_table(("Spend cap", "Period", "Spent", "Limit"), caps),
        *([literal(ESTIMATE, "dim")] if has_costs else []),
        *_table(("Chat", "Budget", "Calls a second", "Last minute", "Waiting"), chats),
        *_table(("Outcome unknown at", "Profile", "Follower", "Operation"), unknown),
        *_table(("Failed at", "Profile", "Follower", "Operation", "Reason"), events("failures")),
        *_table(("Dropped parameter", "Method", "Follower", "Calls"), dropped),
        *_table(("Actor", "Mailbox", "Restarts", "State"), _tree(report["actors"], None, "")),
    )


def _summary(profile: Json) -> str:
    facts = [
        profile["bot"] and f"@{profile['bot']}",
        f"paired with {profile['owner']}" if profile["owner"] else "not paired",
        profile["group"] and f"group {profile['group']}",
        f"{profile['outbox']} waiting to go out",
    ]
    return ", ".join(fact for fact in facts if fact)


def _unnamed(profile: Json) -> str:
    questions = plural(profile["unnamed_questions"], "question")
    return f"Profile {profile['name']}: a script is waiting for you, with {questions} in the leader's thread"


def _follower(follower: FollowerStatus) -> Row:
    state, today = literal(follower.state, STATE_STYLES.get(follower.state, "dim")), follower.today
    cost = spent_dollars(today.cost_usd, is_lower_bound=today.is_lower_bound) if today else None
    return state, cost, follower.inbox, follower.turns, follower.outbox, follower.thread_id, follower.generation


def _cap(cap: CapFigures) -> Row:
    spent = spent_dollars(cap.spent_usd, is_lower_bound=cap.is_lower_bound)
    return cap.period, literal(spent, "red" if cap.reached else ""), dollars(cap.limit_usd)


def _chat(chat: Json) -> Row:
    wait = chat["flood_wait"] and literal(f"flood wait, {chat['flood_wait']:.0f} s", "red")
    slowed = f" (of {chat['full_rate']:g})" if chat["rate"] < chat["full_rate"] else ""
    used = f"{chat['last_minute']}, so cards wait" if chat["is_busy"] else chat["last_minute"]
    return wait or f"{chat['tokens']:.1f} of {chat['burst']}", f"{chat['rate']:g}{slowed}", used, chat["waiting"]


def _tree(actors: list[Json], parent: Json | None, indent: str) -> Iterator[Row]:
    children = [actor for actor in actors if actor["parent"] == parent]
    for actor in children:
        branch, below = ("", "") if parent is None else ("└─ ", "   ") if actor is children[-1] else ("├─ ", "│  ")
        state = f"stuck for {age(actor['busy_seconds'])}" if actor["stuck"] else actor["state"]
        state += f" (last error: {actor['last_error']})" if actor["last_error"] else ""
        shown = literal(state, "bold red" if actor["stuck"] or not actor["alive"] else "")
        yield f"{indent}{branch}{actor['kind']} {actor['name']}", actor["mailbox"], actor["restarts"], shown
        yield from _tree(actors, {"kind": actor["kind"], "name": actor["name"]}, indent + below)


def _table(headings: Sequence[str], rows: Iterable[Row]) -> list[RenderableType]:
    """With a blank line above it, and nothing at all if it has no rows."""
    table = plain_table(headings, rows)
    return [Text(), table] if table.rows else []
