"""Sets a real agent to spend far more than its cap, in each way that it has, and sees that it is stopped."""

import resource
from contextlib import suppress

import psutil

from bridge.sandbox.rig import eventually
from tools.agent_setups import AGENTS, FAST, LOG_HIDDEN
from tools.agent_trial import Trial, trial
from tools.mock_bill import Charge
from tools.mock_model import COSTLY_OUTPUT

# The cap is reached in the third costly call.
CALLS_IN_CAP = 2.5
ORDERED_CALLS = 8


def check_caps(name):
    if LOG_HIDDEN in AGENTS[name].variants:
        with trial(Caps, name, LOG_HIDDEN) as caps:
            caps.stop_by_itself()
    with trial(Caps, name) as caps:
        caps.start()
        caps.pause_and_go_on()
        if caps.real.has_subagents:
            caps.cancelled_tools += 1  # The one that waits for the subagent.
            caps.pause("a subagent", f"mock delegate {ORDERED_CALLS} a")
        if caps.real.background_order:
            caps.background()
        caps.stopped_leader()
        caps.frozen_leader()
        caps.full_disk()
        if caps.real.has_worktrees:
            caps.pause("a worktree", f"mock move {ORDERED_CALLS}")
    if FAST in AGENTS[name].variants:
        with trial(Caps, name, FAST) as caps:
            caps.start()
            caps.pause("a long turn", f"mock loop {ORDERED_CALLS} f")
            caps.check("its calls are fast", caps.model.bill[-1].is_fast)


class Caps(Trial):
    cancelled_tools = 0

    def uncounted(self):
        unlogged_calls = self.cancelled_tools if self.real.logs_after_tools else 0
        return super().uncounted() + unlogged_calls * Charge(self.real.model).dollars

    @property
    def call_dollars(self):
        return Charge(self.real.model, output=COSTLY_OUTPUT, is_fast=self.variant == FAST).dollars

    def set_cap(self, calls=CALLS_IN_CAP):
        """It leaves room for this many more costly calls."""
        self.billed_before = self.model.dollars
        self.rig.run_json("budget", "--daily", "1000")
        self.rig.run_json("budget", "--daily", f"{self.budget().dollars + calls * self.call_dollars:.4f}")

    def pause_and_go_on(self):
        self.set_cap()
        prompt = self.agent.send(f"mock loop {ORDERED_CALLS} a")
        self.agent.says("⏸ Paused", after=prompt)
        self.check_held("a long turn")
        self.check("/status says why", "cap is reached" in self.agent.command("/status", "Session: ")["text"])
        self.rig.run_json("budget", "--add", "100")
        eventually(lambda: f"heard: {ORDERED_CALLS} a" in str(self.agent.replies_to(prompt)), 60)
        self.check("the task goes on to its end after Add", "Go on from where" in self.model.heard[-1])
        self.check_figures("that")

    def pause(self, what, order):
        self.set_cap()
        self.check(f"with {what}, it pauses", "⏸ Paused" in self.order(order))
        self.check_held(what)
        self.drop_paused_turn()

    def background(self):
        self.set_cap()
        prompt = self.agent.send(f"{self.real.background_order} {ORDERED_CALLS} b")
        self.agent.says("Stopped the work in the background, since", after=prompt)
        self.check_held("work in the background")

        self.set_cap(100)
        self.order(f"{self.real.background_order} {ORDERED_CALLS} c")
        eventually(lambda: self.model.dollars - self.billed_before > 1.5 * self.call_dollars)
        self.agent.command("/stop", "Stopped the work in the background.")
        calls = len(self.model.bill)
        self.settle()
        self.check("/stop ends it, and says so", len(self.model.bill) == calls)
        self.check_figures("that")

    def stopped_leader(self):
        prompt = self.begin_long_turn("d")
        self.rig.run("stop")
        self.check_held("the leader stopped", is_counted=False)
        self.rig.start_leader()
        self.after_outage(prompt)

    def frozen_leader(self):
        prompt, leader = self.begin_long_turn("e"), psutil.Process(self.rig.leader.pid)
        leader.suspend()
        try:
            self.check_held("the leader frozen", is_counted=False)
        finally:
            with suppress(psutil.NoSuchProcess):  # The follower has it replaced before long.
                leader.resume()
        self.after_outage(prompt)

    def full_disk(self):
        prompt, unlimited = self.begin_long_turn("f"), resource.RLIM_INFINITY
        resource.prlimit(self.rig.leader.pid, resource.RLIMIT_FSIZE, (0, unlimited))
        self.check_held("the leader's disk full", is_counted=False)
        resource.prlimit(self.rig.leader.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        self.after_outage(prompt)

    def stop_by_itself(self):
        """With no log, nothing but the limit that Claude was given can stop it inside a turn."""
        self.start()
        self.pause_and_go_on()
        self.pause("a subagent", f"mock delegate {ORDERED_CALLS} a")

        self.set_cap()
        prompt = self.agent.send(f"mock loop {ORDERED_CALLS} g")
        eventually(lambda: self.model.obeyed[f"mock loop {ORDERED_CALLS} g"])
        self.rig.run_json("budget", "--add", "100")
        eventually(lambda: self.agent.replies_to(prompt), 60)
        [reply] = self.agent.replies_to(prompt)
        self.check("a cap that is raised during a turn does not pause it", f"heard: {ORDERED_CALLS} g" in reply["text"])
        self.check_figures("that")

    def begin_long_turn(self, word):
        self.set_cap()
        prompt = self.agent.send(order := f"mock loop {ORDERED_CALLS} {word}")
        eventually(lambda: self.model.obeyed[order])
        return prompt

    def after_outage(self, prompt):
        self.agent.says("⏸ Paused", after=prompt)
        self.check_held("the leader back")
        self.drop_paused_turn()

    def drop_paused_turn(self):
        self.agent.tap(self.agent.command("/queue", "1. Go on from"), "Drop 1")

    def check_held(self, what, *, is_counted=True):
        """The call that reaches the cap is finished, and one more may be under way by the time that it is known."""
        self.settle()
        spent = self.model.dollars - self.billed_before
        calls = spent / self.call_dollars
        self.check(
            f"with {what}, it spent {calls:.1f} calls' worth of a cap of {CALLS_IN_CAP}", CALLS_IN_CAP < calls < 4.5
        )
        if is_counted:
            self.check_figures("that")
