"""What an agent can report. Wherever a value is None or left out, it is unknown, which is never zero."""

from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from bridge.costs.pricing import Terms

MAX_CALL_TOKENS = 10**9
MAX_TOTAL = 10**15
MAX_SECONDS = 10**8
MAX_TIME = 10**10
MAX_DOLLARS = 10**6
# A limit can be overrun.
MAX_PERCENT = 1000
MAX_METERS = 8

Id = Annotated[str, Meta(min_length=1, max_length=200)]
Count = Annotated[int, Meta(ge=0, le=MAX_CALL_TOKENS)]
Total = Annotated[int, Meta(ge=0, le=MAX_TOTAL)]
Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
Time = Annotated[float, Meta(ge=0, le=MAX_TIME)]
Dollars = Annotated[float, Meta(ge=0, le=MAX_DOLLARS)]


class _Event(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    # An event with an id counts once, however often it is sent. Each type has its own ids.
    id: Id | None = None
    # Epoch seconds. The default is the time of arrival.
    at: Time | None = None

    @property
    def key(self) -> str | None:
        return self.id and f"{self.__struct_config__.tag}:{self.id}"


class Text(_Event, frozen=True, tag="text"):
    """The agent's public words. Rows that name the same `call` are shown together, under its figures."""

    text: str
    call: Id | None = None


class Tool(_Event, frozen=True, tag="tool"):
    """A tool has started. Later events name it by `ref`, which defaults to the id. Arguments have no field."""

    name: str
    action: str = ""
    reason: str = ""
    call: Id | None = None
    ref: Id | None = None
    status: Literal["running", "foreground", "dispatching async job"] = "running"


class ToolDone(_Event, frozen=True, tag="tool_done"):
    ref: Id | None = None
    ok: bool = True
    seconds: Seconds | None = None
    # It was not allowed to run. This outranks `ok`.
    is_refused: bool = False


class ToolWaiting(_Event, frozen=True, tag="tool_waiting"):
    """A tool that has started waits for the owner's word, or has got it and runs."""

    ref: Id | None = None
    is_waiting: bool = True


class Summary(_Event, frozen=True, tag="summary"):
    """A helper model was asked to shorten a tool's result. The total is partial until a `Call` pays for it."""

    ref: Id | None = None
    ok: bool = True
    input: Count | None = None
    output: Count | None = None


class Call(_Event, frozen=True, tag="call"):
    """One answer from a model. `input` includes `cached` and `cache_write`; `output` includes `thinking`."""

    model: str | None = None
    input: Count | None = None
    cached: Count | None = None
    output: Count | None = None
    thinking: Count | None = None
    cache_write: Count | None = None
    cache_write_1h: Count | None = None
    # Only where it differs from `output`.
    billed_output: Count | UnsetType | None = UNSET
    # A service tier, or `fast` for fast mode.
    tier: str | None = None
    # A name, or the host of the base URL.
    provider: str | None = None
    region: str | None = None
    # Unlike the other counts, these are none where they are left out. `image_output` is a part of `output`.
    searches: Count = 0
    image_output: Count = 0
    has_audio: bool = False
    # It cost more than its counts show.
    is_partial: bool = False
    # It stands for several calls, so its input says nothing of the rates for a long context.
    is_sum: bool = False
    estimated: bool = False
    # `configured`: the provider did not confirm the model. `resolved`: the agent asked for it by an alias.
    model_basis: Literal["reported", "configured", "resolved"] = "reported"
    first_token_seconds: Seconds | None = None
    generation_seconds: Seconds | None = None
    generation_tokens: Count | None = None
    # For sources that number their sessions and, from 1, the calls in each. A skipped number is a missing call.
    session: Total | None = None
    index: Total | None = None
    # Marks a helper's call, by the tool whose result it summarised.
    helper_for: Id | None = None
    # What rows name it by, if not its id. Of the calls that share one, the card shows the latest.
    ref: Id | None = None
    # The agent's own word for the cost. It is used only where the price list has none.
    dollars: Dollars | None = None
    # Part of the session's total, but no charge: it was made before the session was followed, or billed then.
    is_history: bool = False

    @property
    def terms(self) -> Terms:
        return Terms(self.provider, self.tier, self.region, self.searches, self.image_output, self.has_audio)


class Witness(_Event, frozen=True, tag="witness"):
    """What a second source, beside the log, has seen one process of the agent spend. The larger sum is charged."""

    # Names the process. The calls that are reported after this event belong to it.
    run: Id
    # Since the last such event. One may stand for several calls, and may give dollars alone.
    calls: Annotated[list[Call], Meta(max_length=10_000)] = []
    # Why the source does not back the total for now. Empty if it does.
    doubt: str = ""
    # Why something was paid for that no source has counted. This lasts for the session.
    missed: str = ""


class Totals(_Event, frozen=True, tag="totals"):
    """The agent's own figures for its session so far, without helpers. They are never a charge."""

    session: Total | None = None
    calls: Total | None = None
    input: Total | None = None
    cached: Total | None = None
    output: Total | None = None
    context: Total | None = None
    window: Total | None = None
    miss_budget: Total | None = None


class NewSession(_Event, frozen=True, tag="session"):
    """Starts the totals again from zero, unless `number` says that this session has already begun."""

    number: Total | None = None
    # For an agent that may report nothing: until its first call the total is unknown, and not zero.
    awaits_calls: bool = False
    # The agent's own. A session that was left gets its total back when its name comes again.
    name: Id | None = None
    # It has a past, so its total is a lower bound unless that has been kept.
    is_resumed: bool = False


class Gap(_Event, frozen=True, tag="gap"):
    """Calls may have gone unreported. Unless it is `lasting`, the agent's next count of its calls settles that."""

    lasting: bool = False


class State(_Event, frozen=True, tag="state"):
    """`active` and `idle` have a meaning. Any other word is shown as it is."""

    state: str
    previous: str | None = None


class Restart(_Event, frozen=True, tag="restart"):
    """The agent's process stopped or started. Its session goes on."""


class Agent(_Event, frozen=True, tag="agent"):
    """Who and where the agent is. Like `Jobs` and `Note`, it replaces the last one, and so needs no id."""

    # Outranks `State`, for sources that know more than the agent says, such as that it has died.
    state: str = ""
    hint: str = ""
    model: str = ""
    thinking: str = ""
    tier: str = ""
    endpoint: str = ""
    window: Total | None = None
    device: str = ""
    shell: str = ""
    path: str = ""
    mode: str = ""
    branch: str = ""
    # What it is doing now, in words.
    step: str = ""
    # Its card has the brief form, unless the owner asks for the full one.
    is_brief: bool = False


class QuotaMeter(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One of a subscription's limits. The label is short, such as `5 h` or `week`."""

    label: str
    used_percent: Annotated[float, Meta(ge=0, le=MAX_PERCENT)] | None = None
    resets_at: Time | None = None
    is_exhausted: bool = False


class Quota(_Event, frozen=True, tag="quota"):
    """How much of a subscription is used. It replaces the last one, and with no meters it removes it."""

    meters: Annotated[list[QuotaMeter], Meta(max_length=MAX_METERS)] = []
    # What the owner calls it, such as `Claude`. Agents that give the same name and account share one quota.
    subscription: str = ""
    # Tells apart subscriptions of one name. It is never shown, so a digest will do.
    account: Id | None = None


class Lane(Struct, frozen=True, omit_defaults=True):
    running: Count = 0
    queued: Count = 0
    done: Count = 0
    failed: Count = 0


class Jobs(_Event, frozen=True, tag="jobs"):
    """Background work: running, queued, or finished in the last ten minutes. The usage is the daemons' own."""

    daemons: Lane = Lane()
    shell: Lane = Lane()
    models: dict[str, Count] = {}
    backends: dict[str, Count] = {}
    input: Total = 0
    cached: Total = 0
    output: Total = 0
    calls: Total = 0


class Note(_Event, frozen=True, tag="note"):
    """The part of the card that the agent writes itself, in Markdown. Empty text removes it."""

    text: str = ""
    # The brief card leaves it out.
    is_detail: bool = False


class Post(_Event, frozen=True, tag="post"):
    """A Markdown message for the thread. As an event, it shares their promise of once each."""

    text: str


Event = (
    Text
    | Tool
    | ToolDone
    | ToolWaiting
    | Summary
    | Call
    | Witness
    | Totals
    | NewSession
    | Gap
    | State
    | Restart
    | Agent
    | Quota
    | Jobs
    | Note
    | Post
)


class Report(Struct, frozen=True):
    """Stored in one transaction. A source that is started again resumes from the last stored `cursor`."""

    events: list[Event]
    cursor: str | None = None
    # More history is on its way, so a card drawn now would show too low a total.
    more: bool = False
    # By the clock that dated the events.
    sent_at: float | None = None


def read_events(documents: list[Any]) -> tuple[list[Event], list[str]]:
    """Events from decoded JSON, and what was wrong with the rest. A call that cannot be read still counts, unpriced."""
    # msgspec studies the union anew for each call, which costs more than an event does.
    with suppress(ValueError, RecursionError):
        return msgspec.convert(documents, list[Event]), []
    events: list[Event] = []
    problems = []
    for position, document in enumerate(documents):
        try:
            events.append(msgspec.convert(document, Event))
        except (ValueError, RecursionError) as error:
            problems.append(f"event {position}: {error}"[:200])
            match document:
                case {"type": "call", "id": str(call_id)} if call_id:
                    events.append(Call(id=call_id[:200]))
                case {"type": "call"}:
                    events.append(Call())
                case {"type": "witness", "run": str(run)} if run:
                    events.append(Witness(run[:200], missed="a report could not be read"))
    return events, problems
