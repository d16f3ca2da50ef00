"""A profile's durable state: one SQLite file, with a module for each group of tables."""

from pathlib import Path

from bridge.database.connection import Database
from bridge.leader.store.activities import Activities
from bridge.leader.store.bot import BotRecord
from bridge.leader.store.caps import Caps
from bridge.leader.store.cards import Cards
from bridge.leader.store.chat_usage import ChatUsage
from bridge.leader.store.credentials import Credentials
from bridge.leader.store.inbox import Inbox
from bridge.leader.store.offers import Offers
from bridge.leader.store.operations import Outbox
from bridge.leader.store.ownership import Ownership
from bridge.leader.store.questions import Questions
from bridge.leader.store.schema import migrations
from bridge.leader.store.seats import Seats
from bridge.leader.store.spend import Spend
from bridge.leader.store.turns import Turns


class Store(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path, migrations)
        self.bot = BotRecord(self)
        self.seats = Seats(self)
        self.credentials = Credentials(self)
        self.inbox = Inbox(self)
        self.turns = Turns(self)
        self.outbox = Outbox(self)
        self.cards = Cards(self)
        self.chat_usage = ChatUsage(self)
        self.ownership = Ownership(self)
        self.offers = Offers(self)
        self.questions = Questions(self)
        self.activities = Activities(self)
        self.spend = Spend(self)
        self.caps = Caps(self)

    def inherit_spend(self, seat_id: int, name: str) -> None:
        """A name that was removed and is used again goes on under its caps from where it was."""
        for removed_id in self.seats.take_removed(name):
            self.spend.inherit(seat_id, removed_id)
            self.caps.inherit(seat_id, removed_id)
