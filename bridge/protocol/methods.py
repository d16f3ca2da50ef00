"""The methods that the leader adds to the Bot API, and their parameters."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from bridge.cards.events import Time, read_events
from bridge.cards.redaction import scrub
from bridge.protocol.launching import Catalog, Ending, Phase
from bridge.protocol.parts import FileKind, file_parts, post_parts, silent, view_parts, with_keyboard
from bridge.protocol.views import ChatAction, Handle
from bridge.render import ParseMode
from routing.calls import ApiCall, Upload
from routing.failures import invalid
from routing.targets import Id, Room, Scope

MAX_DESK_PROMPT = 64_000

Label = Annotated[str, Meta(min_length=1, max_length=128)]
CardName = Annotated[str, Meta(min_length=1, max_length=64)]
Seconds = Annotated[float, Meta(ge=0, le=86_400)]
News = Annotated[str, Meta(max_length=3000)]
UpdateIds = Annotated[tuple[Id, ...], Meta(min_length=1, max_length=100)]
SteeringOutcome = Literal["steered", "queued", "held", "dropped"]


class LeaderMethod(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    def render(self, uploads: dict[str, Upload]) -> list[ApiCall]:
        """The calls that show this command's view. Run at the edge, so that no actor waits for it."""
        return []

    def checked(self) -> "LeaderMethod":
        return self


class OperatorMethod(LeaderMethod, frozen=True):
    """Needs the operator's secret itself. No key will do."""


class LauncherMethod(LeaderMethod, frozen=True):
    """Needs a launcher's key, or the operator's secret for the launcher on the leader's own machine."""


class Timed(LeaderMethod, frozen=True, kw_only=True):
    # How long the caller will wait, if not for as long as it stays connected.
    timeout: Seconds | None = None


class Viewed(Timed, frozen=True, kw_only=True):
    text: str = ""
    parse_mode: ParseMode = "plain"
    reply_markup: Any = None

    def render(self, uploads: dict[str, Upload]) -> list[ApiCall]:
        return view_parts(self.text, self.parse_mode, self.reply_markup)


class SendView(Viewed, frozen=True, kw_only=True):
    scope: Scope = "instance"
    reply_to_message_id: Id | None = None


class EditView(Viewed, frozen=True, kw_only=True):
    handle: Handle


class DeleteView(Timed, frozen=True, kw_only=True):
    handle: Handle


class SendViewAction(LeaderMethod, frozen=True):
    action: ChatAction
    scope: Scope = "instance"


class SendPost(Viewed, frozen=True, kw_only=True):
    timeout: Seconds | None = 30
    folded: str = ""
    silent: bool = False
    show_as: FileKind = "document"

    def render(self, uploads: dict[str, Upload]) -> list[ApiCall]:
        if uploads and set(uploads) != {"file"}:
            raise invalid("a post takes one upload, named file")
        if file := uploads.get("file"):
            parts = with_keyboard(
                file_parts(self.text, self.parse_mode, file, self.show_as, self.folded), self.reply_markup
            )
        else:
            parts = post_parts(self.text, self.parse_mode, self.reply_markup, self.folded)
        return silent(parts) if self.silent else parts


class OneMessage(Viewed, frozen=True, kw_only=True):
    def render(self, uploads: dict[str, Upload]) -> list[ApiCall]:
        if len(parts := super().render(uploads)) > 1:
            raise invalid("a card must fit in one message of 4096 characters; shorten it, or send it as a view")
        return parts


class PutCard(OneMessage, frozen=True, kw_only=True):
    name: CardName = "default"
    pin: bool = True
    repost: bool = False


class DeleteCard(LeaderMethod, frozen=True):
    name: CardName = "default"


class MayHaveSent(LeaderMethod, frozen=True):
    generation: str
    name_prefix: Annotated[str, Meta(min_length=1, max_length=128)]


class GetTarget(LeaderMethod, frozen=True):
    pass


class Attach(LeaderMethod, frozen=True):
    name: str | None = None
    replace: bool = False
    room: Room | None = None
    pid: Annotated[int, Meta(gt=0, lt=2**31)] | None = None
    hides_threads: bool = False
    # The key is for a program that knows only the Bot API.
    is_stock: bool = False


class HoldAttachment(Timed, frozen=True, kw_only=True):
    timeout: Seconds | None = 30


class Detach(LeaderMethod, frozen=True):
    # A name that this attachment made, and that nobody has used, goes with it.
    failed_to_start: bool = False


class Park(LeaderMethod, frozen=True):
    # What the ended generation's calls are told, a repeat of this one among them.
    BECAUSE: ClassVar[str] = "the agent was parked"


class AddGuestKey(LeaderMethod, frozen=True):
    pass


class QueueTurn(LeaderMethod, frozen=True):
    update_ids: UpdateIds


class QueuePrompt(LeaderMethod, frozen=True):
    text: str
    # Whose prompt it is. Only the operator has to say.
    name: str | None = None


class SteerTurn(LeaderMethod, frozen=True):
    """Like `QueueTurn`, but while a turn runs, anything but a command is set aside to steer it."""

    update_ids: UpdateIds


class SettleSteering(LeaderMethod, frozen=True):
    turn_id: Id
    outcome: SteeringOutcome


class HoldTurns(LeaderMethod, frozen=True):
    """All that are queued, unless one of these narrows it."""

    before_update_id: Id | None = None
    behind_interrupted: bool = False


class ReleaseTurns(LeaderMethod, frozen=True):
    last_turn_id: Id
    drop: bool = False


class ClaimTurn(LeaderMethod, frozen=True):
    pass


class BeginDeskTurn(LeaderMethod, frozen=True):
    text: Annotated[str, Meta(max_length=MAX_DESK_PROMPT)]


class FinishTurn(Viewed, frozen=True, kw_only=True):
    turn_id: Id
    failed: bool = False
    retryable: bool = False
    # A cap or a quota cut it short, so it is queued again, with these words as its prompt if any. It needs no text.
    paused: bool = False
    resume_with: Annotated[str, Meta(max_length=4096)] | None = None
    folded: str = ""
    silent: bool = False

    def render(self, uploads: dict[str, Upload]) -> list[ApiCall]:
        if self.paused and not self.text:
            return []
        parts = post_parts(self.text, self.parse_mode, self.reply_markup, self.folded)
        return silent(parts) if self.silent else parts


class ShowProgress(OneMessage, frozen=True, kw_only=True):
    turn_id: Id
    # It is what the message should say once the turn is over.
    is_last: bool = False


class ListTurns(LeaderMethod, frozen=True):
    pass


class DropTurn(LeaderMethod, frozen=True):
    turn_id: Id


class AskQuestion(Viewed, frozen=True, kw_only=True):
    id: Label
    options: Annotated[tuple[Label, ...], Meta(min_length=1, max_length=50)]
    expires_in: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    # A menu: it is silent, and its thread does not count as waiting for the owner.
    is_optional: bool = False
    silent: bool = False
    # The line that it shrinks to once it is closed. Without one, its text stays.
    summary: Annotated[str, Meta(min_length=1, max_length=512)] | None = None
    # How many of the options, from the first, are switched on and off by a tap. Any other closes the question.
    toggles: Annotated[int, Meta(ge=0)] = 0
    # Which of the owner's messages are marked as its answer: replies to it, or any.
    typed_answer: Literal["reply", "any"] | None = None

    def checked(self) -> "AskQuestion":
        if self.toggles >= len(self.options):
            raise invalid("a question needs an option that is no toggle, to close it")
        return self


class RepostQuestions(LeaderMethod, frozen=True):
    pass


class WithdrawQuestion(LeaderMethod, frozen=True):
    id: Label
    because: Label = "Withdrawn"
    # It was answered another way, as by a typed message. That is shown, even in place of a tap that came too late.
    is_answered: bool = False


class ReportActivity(LeaderMethod, frozen=True):
    events: Annotated[list[Any], Meta(max_length=10_000)]
    cursor: Annotated[str, Meta(max_length=65_536)] | None = None
    more: bool = False
    sent_at: Time | None = None
    source: Label = "reported"
    session: Annotated[str, Meta(max_length=4096)] | None = None
    project: Annotated[str, Meta(max_length=4096)] | None = None
    activity: Label | None = None
    problems: list[str] = []

    def checked(self) -> "ReportActivity":
        """One bad event loses only itself. The rest are scrubbed here too, since curl does not do it."""
        events, problems = read_events(self.events)
        return replace(self, events=[scrub(event) for event in events], problems=problems)


class GetActivity(LeaderMethod, frozen=True):
    pass


class GetPrices(LeaderMethod, frozen=True):
    # The version that the caller has.
    unless: str = ""


class GetNote(LeaderMethod, frozen=True):
    pass


class SetNote(LeaderMethod, frozen=True):
    note: dict[str, Any]


class OfferCatalog(LauncherMethod, frozen=True):
    catalog: Catalog


class AwaitAgents(LauncherMethod, Timed, frozen=True, kw_only=True):
    # Tells one run of a launcher from another that has the same key.
    instance: Label
    # The version that the caller has.
    unless: str = ""
    timeout: Seconds | None = 30


class ReportAgent(LauncherMethod, frozen=True):
    id: Id
    revision: Id
    phase: Phase
    news: News = ""
    rings: bool = False


class EndAgent(LauncherMethod, frozen=True):
    id: Id
    revision: Id
    ending: Ending
    news: News = ""
    # A digest of what closing would lose. Without one, the owner is not offered to delete anything.
    losses: Annotated[str, Meta(max_length=128)] = ""


class IssueAgentKey(LauncherMethod, frozen=True):
    id: Id


class SuperviseFollower(OperatorMethod, frozen=True):
    name: str


class ListNames(OperatorMethod, frozen=True):
    pass


class HostTerminal(OperatorMethod, frozen=True):
    """That name's follower is a terminal's. When it has gone, the local launcher has the name, parked."""

    name: str
    agent: Label
    project: Annotated[str, Meta(min_length=1, max_length=4096)]


class LetGo(OperatorMethod, frozen=True):
    """Ends or parks an idle follower, so that a terminal can open its session."""

    name: str


class AddLauncherKey(OperatorMethod, frozen=True):
    name: str


class RotateLauncherKey(OperatorMethod, frozen=True):
    name: str


class RevokeLauncherKey(OperatorMethod, frozen=True):
    name: str


class ListLauncherKeys(OperatorMethod, frozen=True):
    pass


class AddKey(OperatorMethod, frozen=True):
    name: str
    room: Room | None = None
    show_threads: bool = False


class RotateKey(OperatorMethod, frozen=True):
    name: str


class RevokeKey(OperatorMethod, frozen=True):
    name: str


class ListFollowers(OperatorMethod, frozen=True):
    pass


class RenameFollower(OperatorMethod, frozen=True):
    name: str
    to: str


class RemoveFollower(OperatorMethod, frozen=True):
    name: str


class OpenPairing(OperatorMethod, frozen=True):
    group: bool = False
    seconds: Annotated[float, Meta(gt=0, le=3600)] = 600


class GetPairing(OperatorMethod, frozen=True):
    code: str


class Unpair(OperatorMethod, frozen=True):
    group: bool = False


class SetBudget(OperatorMethod, frozen=True):
    name: str | None = None
    daily: str | float | None = None
    monthly: str | float | None = None
    add: str | float | None = None
    exempt: bool | None = None


class AddSchedule(OperatorMethod, frozen=True):
    name: str
    when: Annotated[str, Meta(max_length=256)]
    text: str
    repeats: bool = False


class ListSchedules(OperatorMethod, frozen=True):
    name: str | None = None


class RemoveSchedule(OperatorMethod, frozen=True):
    id: Id


class GetStatus(OperatorMethod, frozen=True):
    pass


# By their names in lower case. The classes that others derive from are no methods themselves.
LEADER_METHODS: dict[str, type[LeaderMethod]] = {
    name.lower(): each
    for name, each in list(globals().items())
    if isinstance(each, type) and issubclass(each, LeaderMethod) and not each.__subclasses__()
}
