"""Checks a real agent's brief card: what it says, and how seldom it is edited at the default `chat_rate`."""

import re
import time

from bridge.cards.timing import QUICK_TURN_SECONDS
from tools.agent_trial import Figure, Trial, is_near, trial

# Longer than a brief card waits for its figures, and the pacer between two cards.
QUIET_SECONDS = 10.0
HALF_A_CENT = 0.005


def check_card(name):
    with trial(BriefCard, name, chat_rate=1) as card:
        card.run()


class BriefCard(Trial):
    def run(self):
        self.start()
        self.say("warm")
        time.sleep(QUIET_SECONDS)
        self.quick_turn()
        self.long_turn()

    def quick_turn(self):
        card_id, before = self.agent.any_card("")["message_id"], len(self.rig.bot.calls_to("editMessageText"))
        began = time.monotonic()
        self.say("apples")
        took = time.monotonic() - began
        time.sleep(QUIET_SECONDS)
        edits = self.rig.bot.calls_to("editMessageText")[before:]
        count = sum(edit.params.text("message_id") == str(card_id) for edit in edits)
        self.check(f"a turn of {took:.1f} s edits the card {count} times", took < QUICK_TURN_SECONDS and count <= 1)
        text = self.agent.any_card("")["text"]
        print(text)
        mark, dollars = re.match(r"🟢 Idle · ([~≥])\$([\d.]+)", text).groups()
        figure = Figure(float(dollars), mark != "~", HALF_A_CENT)
        self.check(f"its first line has the bill, {figure}", is_near(figure, self.model.dollars, self.uncounted()))
        self.check("a second source has settled it", figure.is_marked != self.is_witnessed)
        self.check("it has the rows", all(f"\n{row} · " in text for row in ("Model", "Branch", "Context", "Today")))

    def long_turn(self):
        self.agent.send("mock hang")
        first_line = self.agent.any_card("⚙️ Working")["text"].splitlines()[0]
        self.check(f"a long turn shows as {first_line}", "≥" in first_line)
