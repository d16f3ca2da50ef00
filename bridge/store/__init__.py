"""A profile's durable state: one SQLite file, with a module for each group of tables."""

from pathlib import Path

from bridge.store.activities import Activities
from bridge.store.bot import BotRecord
from bridge.store.caps import Caps
from bridge.store.cards import Cards
from bridge.store.chat_usage import ChatUsage
from bridge.store.credentials import Credentials
from bridge.store.database import Database
from bridge.store.inbox import Inbox
from bridge.store.offers import Offers
from bridge.store.outbox import Outbox
from bridge.store.ownership import Ownership
from bridge.store.questions import Questions
from bridge.store.seats import Seats
from bridge.store.spend import Spend
from bridge.store.turns import Turns


class Store(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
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
