"""A profile's durable state: one SQLite file, with a module for each group of tables."""

from pathlib import Path

from bridge.clock import Clock
from bridge.database.connection import Database
from bridge.leader.store.activities import ActivityTable
from bridge.leader.store.agents import AgentTable
from bridge.leader.store.app_topics import AppTopicTable
from bridge.leader.store.bot import BotTable
from bridge.leader.store.caps import CapTable
from bridge.leader.store.cards import CardTable
from bridge.leader.store.credentials import CredentialTable
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.launchers import LauncherTable
from bridge.leader.store.offers import OfferTable
from bridge.leader.store.operations import OperationTable
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.program_settings import ProgramSettingTable
from bridge.leader.store.prompts import PromptTable
from bridge.leader.store.questions import QuestionTable
from bridge.leader.store.restoring import ReplacedDatabase
from bridge.leader.store.schedules import ScheduleTable
from bridge.leader.store.schema import migrations
from bridge.leader.store.seats import SeatTable
from bridge.leader.store.spend import SpendTable
from bridge.leader.store.stand_ins import StandInTable
from bridge.leader.store.thread_evidence import ThreadEvidenceTable
from bridge.leader.store.turns import TurnTable


class Store(Database):
    def __init__(self, path: Path, clock: Clock | None = None) -> None:
        super().__init__(path, migrations, clock)
        self.bot = BotTable(self)
        self.seats = SeatTable(self)
        self.credentials = CredentialTable(self, self.seats)
        self.inbox = InboxTable(self, self.seats)
        self.turns = TurnTable(self)
        self.prompts = PromptTable(self)
        self.schedules = ScheduleTable(self)
        self.operations = OperationTable(self)
        self.cards = CardTable(self)
        self.ownership = OwnershipTable(self)
        self.stand_ins = StandInTable(self)
        self.program_settings = ProgramSettingTable(self)
        self.offers = OfferTable(self)
        self.questions = QuestionTable(self)
        self.activities = ActivityTable(self)
        self.spend = SpendTable(self)
        self.caps = CapTable(self)
        self.app_topics = AppTopicTable(self)
        self.launchers = LauncherTable(self)
        self.agents = AgentTable(self)
        self.thread_evidence = ThreadEvidenceTable(self)

        # Only its own module writes a table, so changes that span several are joined up here.
        unshown = (self.schedules, self.prompts, self.inbox, self.turns, self.cards, self.operations)
        self.seats.on_forget = (*(each.drop_seat for each in unshown), self.activities.drop_checkpoint)

    def kinds_of_work(self, seat_id: int) -> tuple[bool, bool]:
        """Whether a seat has any operation, and whether it may have other work. This spares most calls ten queries."""
        operations = "SELECT 1 FROM operations WHERE seat_id = ?1"
        others = (
            f"{operations} AND kind IN ('tidying', 'edit') UNION ALL SELECT 1 FROM cards WHERE seat_id = ?1"
            " UNION ALL SELECT 1 FROM turns WHERE seat_id = ?1 AND shown_state IS NOT state"
        )
        has_operations, has_more = self.row(f"SELECT EXISTS ({operations}), EXISTS ({others})", seat_id)
        return has_operations, has_more

    def claim_for(self, bot_id: str) -> None:
        """If the token is now another bot's, drops every id that meant something only to the last one."""
        with self.transaction():
            if self.bot.bot_ids()[-1:] != [bot_id]:
                self.bot.switch_to(bot_id)
                self.seats.forget_threads()
                self.ownership.clear()
                self.stand_ins.clear()
                self.app_topics.clear()
                self.cards.forget_messages()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        self.bot.carry_over()
        self.launchers.carry_over()
        # Seats go first, since every other row is copied to the seat of the same name.
        groups = (self.credentials, self.ownership, self.inbox, self.turns, self.operations, self.activities)
        for group in (self.seats, *groups, self.stand_ins, self.agents, self.schedules, self.prompts, self.cards):
            group.carry_over(replaced)
        self.program_settings.carry_over(replaced)
        self.offers.carry_over()
        # Matched only now, so that nothing of theirs is copied but what they spent and the caps on that.
        for seat_id in replaced.removed_seats():
            self.seats.carry_over_removed(replaced, seat_id)
            self.caps.carry_over_exemption(replaced, seat_id)
        self.caps.carry_over(replaced)
        self.spend.carry_over(replaced)
