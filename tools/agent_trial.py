"""What the trials of a real agent share: a leader, a follower, a mock model, and figures to set against its bill."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import Running, is_gone
from tools.agent_setups import AGENTS, OWN_TELEMETRY
from tools.isolation import check, folder, fresh_home
from tools.measuring import paired_rig
from tools.mock_bill import price_list
from tools.mock_model import serve_model

# Longer than any agent takes to log a call or send its telemetry, and the follower to report it.
SETTLE_SECONDS = 4.0
ROUNDING_DOLLARS = 1e-6
# With no cap in force, `budget` gives no figure.
ROOMY_CAP = "1000"


class Figure(NamedTuple):
    dollars: float
    is_marked: bool
    rounding: float = ROUNDING_DOLLARS

    def __str__(self):
        return f"{'≥' if self.is_marked else '~'}${self.dollars:.4f}"


def is_near(figure, bill, uncounted):
    """It is not too high, nor too low unless it is marked, and then by no more than `uncounted`."""
    shortfall = uncounted if figure.is_marked else 0.0
    return bill - shortfall - figure.rounding <= figure.dollars <= bill + figure.rounding


@contextmanager
def trial(kind, name, variant="", **settings):
    """Each has a home of its own, so that `usage` finds no other trial's logs."""
    with fresh_home(), serve_model() as model, paired_rig(**settings) as rig:
        (rig.home.state / rig.config["prices"]["url"]).write_text(json.dumps(price_list()))
        made = kind(rig, model, name, variant)
        try:
            yield made
        except (Exception, SystemExit):
            for message in made.agent.sent if made.agent else ():
                print(f"---\n{visible_text(message)}")
            raise


class Trial:
    def __init__(self, rig, model, name, variant):
        self.rig, self.model, self.name, self.variant = rig, model, name, variant
        self.real = AGENTS[name]
        self.project = folder(Path.home(), f"{name}-shop")
        commit = "git init -q && git -c user.name=Trial -c user.email=trial@localhost commit -q --allow-empty -m Begin"
        subprocess.run(commit, shell=True, cwd=self.project, check=True)
        self.variables = self.real.configure(model.url, self.real.model) | {"TELEGRAM_BOT_TOKEN": rig.bot.token}
        self.command = (variant and self.real.variants[variant](model.url)) or (name,)
        self.is_witnessed = self.real.has_witness and variant != OWN_TELEMETRY
        self.agent = None

    def start(self):
        self.agent = Running(self.rig, name=self.name, agent=self.command, env=self.variables, cwd=self.project)

    def end(self):
        processes = self.agent.descendants
        self.agent.process.terminate()
        is_clean = self.agent.process.wait(15) == 0
        self.check("ends with all its processes", is_clean and eventually(lambda: all(map(is_gone, processes))))

    def say(self, word):
        return self.agent.ask(f"mock say {word}").endswith(f"heard: {word}")

    def order(self, text):
        """Allows whatever the agent asks, and returns the first reply."""
        prompt, answered = self.agent.send(text), set()

        def reply():
            for message in self.agent.sent:
                is_open = "Allow this?" in message.get("text", "") and message.get("reply_markup")
                if is_open and message["message_id"] not in answered:
                    answered.add(message["message_id"])
                    self.agent.tap(message, "✅")
            return self.agent.replies_to(prompt)

        return visible_text(eventually(reply, 60)[0])

    def budget(self, *options):
        [cap] = self.rig.run_json("budget", *options)["caps"]
        return Figure(cap["spent_usd"] or 0.0, cap["is_lower_bound"] or cap["spent_usd"] is None)

    def usage(self):
        totals = self.rig.run_json("usage")["totals"]
        return Figure(totals["cost_usd"] or 0.0, totals["is_lower_bound"] or totals["unwatched_calls"] > 0)

    def card(self):
        found = re.search(r"total (?:\?|([~≥])\$([\d.]+))", self.agent.card("Cost · total")["text"])
        decimals = len((found[2] or "").partition(".")[2])
        return Figure(float(found[2] or 0), found[1] != "~", 0.5 * 10**-decimals + ROUNDING_DOLLARS)

    def settle(self):
        """Until the agent has made no call for a while."""
        calls = None
        while calls != len(self.model.bill):
            calls = len(self.model.bill)
            time.sleep(SETTLE_SECONDS)

    def check_figures(self, after, *, is_whole=False):
        self.settle()
        bill, figures = self.model.dollars, {"card": self.card(), "budget": self.budget(), "usage": self.usage()}
        uncounted = self.uncounted()
        holds = all(is_near(each, bill, uncounted) and not (is_whole and each.is_marked) for each in figures.values())
        shown = ", ".join(f"{place} {figure}" for place, figure in figures.items())
        self.check(f"after {after}, the bill is ${bill:.4f}: {shown}", holds)

    def side_dollars(self):
        return sum(charge.dollars for charge in self.model.bill if charge.is_side_call)

    def uncounted(self):
        """What the figures may lack: the calls that were cut short and, with no witness, the side calls."""
        cut = sum(charge.dollars for charge in self.model.bill if charge.is_cut)
        return cut if self.is_witnessed else cut + self.side_dollars()

    def check(self, claim, holds):
        check(f"{self.name}{self.variant and f' ({self.variant})'}: {claim}", holds)
