"""A profile's durable state: one SQLite file, with a module for each group of tables."""

from pathlib import Path

from bridge.clock import Clock
from bridge.database.connection import Database, Tables
from bridge.leader.store.activities import ActivityTable
from bridge.leader.store.bot import BotTable
from bridge.leader.store.caps import CapTable
from bridge.leader.store.cards import CardTable
from bridge.leader.store.chat_usage import ChatUsageTable
from bridge.leader.store.credentials import CredentialTable
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.offers import OfferTable
from bridge.leader.store.operations import OperationTable
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.questions import QuestionTable
from bridge.leader.store.schema import migrations
from bridge.leader.store.seats import SeatTable
from bridge.leader.store.spend import SpendTable
from bridge.leader.store.thread_evidence import ThreadEvidenceTable
from bridge.leader.store.turns import TurnTable


class Store(Database):
    def __init__(self, path: Path, clock: Clock | None = None) -> None:
        super().__init__(path, migrations, clock)
        self.bot = BotTable(self)
        self.seats = SeatTable(self)
        self.credentials = CredentialTable(self)
        self.inbox = InboxTable(self)
        self.turns = TurnTable(self)
        self.operations = OperationTable(self)
        self.cards = CardTable(self)
        self.chat_usage = ChatUsageTable(self)
        self.ownership = OwnershipTable(self)
        self.offers = OfferTable(self)
        self.questions = QuestionTable(self)
        self.activities = ActivityTable(self)
        self.spend = SpendTable(self)
        self.caps = CapTable(self)
        self.thread_evidence = ThreadEvidenceTable(self)

    def tables(self) -> list[Tables]:
        return [each for each in vars(self).values() if isinstance(each, Tables)]
