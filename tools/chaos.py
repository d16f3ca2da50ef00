"""Kills leaders and followers at random while Telegram misbehaves, then audits every message.

    python -m tools.chaos [--messages 10000] [--kills 200] [--seed 1]

Inbound, the owner sends numbered prompts, and follower processes answer each as a turn. Outbound, separate sender
processes send numbered views. Both use the Python client, and keep a journal of what it told them.
"""

import argparse
import math
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bridge.sandbox import ApiError, Ending, Fault, Sandbox
from bridge.sandbox.rig import COMMAND, UNPACED, Rig, eventually

NAMES = ("one", "two", "three")
FAULT_RATE = 0.004
PROGRAM = Path(__file__).with_name("chaos_follower.py")


@dataclass
class Report:
    problems: list[str] = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)


class Chaos:
    def __init__(self, rig, messages, kills, seed):
        self.rig = rig
        self.per_name = messages // len(NAMES) + (messages % len(NAMES) > 0)
        self.kills = kills
        self.random = random.Random(seed)
        self.report = Report()
        self.processes = {}
        self.threads = {}
        # When each leader was struck, and when it was known to be dead.
        self.leader_deaths = []
        self.follower_deaths = Counter()

    def run(self):
        rig = self.rig
        rig.start_leader()
        rig.pair()
        for name in NAMES:
            for role in ("answer", "send"):
                self.start(role, name)
                self.threads[role, name] = eventually(lambda n=f"{role}-{name}": rig.chat.thread_named(n), 60)
        self.inject_faults()
        for round_number in range(1, self.kills + 1):
            self.release_work(round_number / self.kills)
            time.sleep(self.random.uniform(0, 0.1))
            self.kill_one()
            self.wait_for_work((round_number - 1) / self.kills)
        self.wait_for_work(1)
        for fault in rig.bot.faults:
            fault.clear()
        eventually(lambda: not rig.call("getStatus")["outbox"], 60)
        self.audit()
        return self.report

    def journal_path(self, role, name):
        return self.rig.home.folder("journals") / f"{role}-{name}"

    def journal(self, role, name):
        with suppress(FileNotFoundError):
            return [line.split() for line in self.journal_path(role, name).read_text().splitlines()]
        return []

    def start(self, role, name):
        quota = self.rig.home.state / "quota"
        argv = (sys.executable, str(PROGRAM), role, name, str(self.journal_path(role, name)), str(quota))
        self.processes[role, name] = self.rig.spawn(*argv)

    def inject_faults(self):
        dice = random.Random(self.random.random())
        endings = [(Ending.RESET, False), (Ending.RESET, True), (ApiError.flood(1), False)]
        endings += [(ApiError(502, "Bad Gateway"), lands) for lands in (False, True)]
        for ending, lands in endings:
            rate = FAULT_RATE / 4 if isinstance(ending, ApiError) and ending.status == 429 else FAULT_RATE
            self.rig.bot.inject(Fault(None, ending, lands, math.inf, lambda _, rate=rate: dice.random() < rate))

    def release_work(self, share):
        upto = round(self.per_name * share)
        for number in range(self.report.counts["released"], upto):
            for name in NAMES:
                self.rig.owner.say(self.rig.chat, f"prompt {name} {number}", self.threads["answer", name])
        self.report.counts["released"] = upto
        os.truncate(self.rig.home.state / "quota", upto)

    def wait_for_work(self, share):
        def is_done():
            for (role, name), process in self.processes.items():
                if process.poll() is not None:
                    raise RuntimeError(f"{role}-{name} died by itself:\n{self.rig.output_of(process)}")
            sent = [int(self.journal("send", name)[-1][1]) + 1 if self.journal("send", name) else 0 for name in NAMES]
            return min(sent) >= round(self.per_name * share) and (share < 1 or self.is_quiet())

        eventually(is_done, 120)

    def is_quiet(self):
        last = f" {self.per_name - 1}"
        answered = all(any(self.about(name, last)) for name in NAMES)
        return answered and not any(row["outbox"] or row["inbox"] for row in self.rig.call("listFollowers"))

    def about(self, name, suffix):
        """The bot's attempts to answer, or to report on, the prompt whose text ends so."""
        prompts = {k for k, m in list(self.rig.chat.messages.items()) if m.get("text") == f"prompt {name}{suffix}"}
        for call in self.rig.bot.calls_to("sendMessage"):
            yield (call.params.json("reply_parameters") or {}).get("message_id") in prompts

    def kill_one(self):
        if self.random.random() < 0.5:
            if self.random.random() < 0.5:
                self.rig.spawn(*COMMAND, "leader")
            victim = eventually(lambda: self.rig.leader, 60)
            struck_at = time.monotonic()
            os.kill(victim.pid, signal.SIGKILL)
            eventually(lambda: self.rig.leader != victim)
            self.leader_deaths.append((struck_at, time.monotonic()))
            self.report.counts["leaders killed"] += 1
        else:
            who = self.random.choice(list(self.processes))
            self.processes[who].kill()
            self.processes[who].wait()
            self.follower_deaths[who] += 1
            self.report.counts["followers killed"] += 1
            self.start(*who)

    def audit(self):
        attempts = defaultdict(list)
        for call in self.rig.bot.calls_to("sendMessage"):
            attempts[call.params.text("text")].append(call)
        self.report.counts["faults"] = sum(fault.struck for fault in self.rig.bot.faults)
        self.report.counts["prompts"] = self.per_name * len(NAMES)
        del self.report.counts["released"]
        for name in NAMES:
            self.audit_views(name, attempts)
            self.audit_turns(name, attempts)

    def numbers(self, role, name, word):
        texts = [message["text"] for message in self.rig.chat.sent_by_bots(self.threads[role, name])]
        ours = [text.split() for text in texts if text.startswith(("view ", "answer "))]
        self.check(all(words[:2] == [word, name] for words in ours), f"{role}-{name}: a message in the wrong thread")
        numbers = [int(words[2]) for words in ours]
        self.check(numbers == sorted(set(numbers)), f"{role}-{name}: doubled or reordered")
        return set(numbers), texts

    def audit_views(self, name, attempts):
        arrived, _ = self.numbers("send", name, "view")
        journal = self.journal("send", name)
        began = {int(number): float(at) for word, number, at in journal if word == "begin"}
        results = {int(number): (word, float(at)) for word, number, at in journal if word != "begin"}
        self.check(sorted(began) == list(range(self.per_name)), f"send-{name}: a number was skipped")
        self.check(len(began) - len(results) <= self.follower_deaths["send", name], f"send-{name}: a call never ended")
        self.report.counts["views"] += len(began)
        self.report.counts["views cut off with their sender"] += len(began) - len(results)
        for number, (word, ended) in results.items():
            if word == "ok":
                self.check(number in arrived, f"view {name} {number} was reported sent, and is lost")
            elif self.check(word == "commit-unknown", f"view {name} {number} failed as {word}"):
                self.report.counts["views reported unknown"] += 1
                is_explained = _met_a_fault(attempts[f"view {name} {number}"]) or self.leader_died(began[number], ended)
                self.check(is_explained, f"view {name} {number} is unknown for no reason")

    def audit_turns(self, name, attempts):
        answered, texts = self.numbers("answer", name, "answer")
        taken = [int(number) for _, number, _ in self.journal("answer", name)]
        self.check(taken == sorted(set(taken)), f"answer-{name}: a prompt was handled twice, or out of order")
        thread = str(self.threads["answer", name])
        in_thread = [c for calls in attempts.values() for c in calls if c.params.text("message_thread_id") == thread]
        prompts = {key: m["text"] for key, m in self.rig.chat.messages.items() if not m["from"]["is_bot"]}
        interrupted = {
            int(prompts[call.params.json("reply_parameters")["message_id"]].split()[2])
            for call in in_thread
            if "stopped before it finished" in call.params.text("text")
        }
        self.check(len(interrupted) <= self.follower_deaths["answer", name], f"answer-{name}: needless interruptions")
        self.report.counts["turns interrupted by a kill"] += len(interrupted)
        missing = set(range(self.per_name)) - answered - interrupted
        self.check(missing <= set(taken), f"answer-{name}: prompts {sorted(missing - set(taken))[:5]} were lost")
        alerts = sum("may not have arrived" in text for text in texts)
        self.check(alerts >= len(missing), f"answer-{name}: {len(missing)} answers are missing, with {alerts} notices")
        self.report.counts["answers reported unknown"] += alerts
        faulted = sum(_met_a_fault([call]) for call in in_thread)
        self.check(alerts <= faulted + len(self.leader_deaths), f"answer-{name}: notices with no cause")
        for number in missing:
            # It was in flight after the answer before it was, and before the answer after it.
            times = [[call.at for call in attempts[f"answer {name} {n}"]] for n in (number - 1, number + 1)]
            window = max(times[0], default=0), min(times[1], default=math.inf)
            is_explained = _met_a_fault(attempts[f"answer {name} {number}"]) or self.leader_died(*window)
            self.check(is_explained, f"answer {name} {number} is missing for no reason")

    def leader_died(self, after, before):
        return any(struck <= before and after <= dead for struck, dead in self.leader_deaths)

    def check(self, holds, problem):
        if not holds:
            self.report.problems.append(problem)
        return holds


def _met_a_fault(calls):
    return bool(calls) and calls[-1].fault is not None and calls[-1].status != 429


def run_chaos(folder, messages, kills, seed, rig_class=Rig):
    with Sandbox() as sandbox, rig_class(sandbox, folder, sandbox.add_bot(), **UNPACED) as rig:
        (folder / "quota").touch()
        return Chaos(rig, messages, kills, seed).run()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for option, default in (("--messages", 10_000), ("--kills", 200), ("--seed", 1)):
        parser.add_argument(option, type=int, default=default)
    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        report = run_chaos(Path(scratch), **vars(parser.parse_args()))
    for what, count in report.counts.items():
        print(f"{count:>7}  {what}")
    print(*report.problems or ["None lost, doubled, reordered or misplaced."], sep="\n")
    print(f"{time.monotonic() - started:.0f} s")
    sys.exit(bool(report.problems))
