"""Lets another agent of this machine stand in for the follower's own, as when that one's quota is used up.

A stand-in begins a new session, and the follower's own agent returns to the one that it had. Either gets a recap.
The change is made only between two processes, so nothing that one agent says is taken for the other's.
"""

import secrets

from msgspec import Struct

from bridge.follower.agents import events, recap
from bridge.follower.agents.modes import may_ask_less
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.memory import OWN_AGENT, Arrival, SessionMemory
from bridge.follower.agents.state.ports import AgentPrepared, Answered, Effects, HandoverDue
from bridge.follower.agents.state.quota import LOOK_SECONDS, QuotaWatch
from bridge.protocol.declarations import OnCommand

AT_WALL = "🔁 Another agent can go on now, in this thread and folder, with a recap and the prompts that wait."
AT_RESET = "🔁 {agent}'s limit has been reset. It can return to its session, with a recap."
ASKED = "🔁 Which agent is to go on here, with a recap?"
NO_OTHER = "No other agent is installed on this machine."
FELL_BACK = "⚠️ {agent} {problem}\n\n{other} goes on here instead."
MAY_ASK_LESS = "⚠️ It may ask you less than {agent} did; see /mode."


class Offer(Struct, frozen=True):
    id: str
    text: str
    names: list[str]


class Handover:
    """An agent is known here by its short name, and the follower's own as `OWN_AGENT`."""

    def __init__(self, effects: Effects, lifecycle: Lifecycle, quota: QuotaWatch) -> None:
        self._effects = effects
        self._lifecycle = lifecycle
        self._quota = quota
        self._own = lifecycle.own_memory
        self._programs = {OWN_AGENT: lifecycle.program}
        self._offer: Offer | None = None
        # The agent that is asked for, until it has a process. Once prepared, it waits for the last one's end.
        self._wanted: str | None = None
        self._prepared: AgentPrepared | None = None
        # It has yet to open a session, and another takes its place if it fails to.
        self._is_on_trial = False
        self._is_look_due = False

    @property
    def is_under_way(self) -> bool:
        return self._wanted is not None

    def start(self) -> None:
        if self._own.stand_in:
            self._ask_for(self._own.stand_in)
        else:
            self._lifecycle.start()

    @OnCommand("handover", "Continue with another agent")
    def _handover(self, words: str) -> None:
        others = self._others()
        if named := [name for name in others if self._label(name).lower() == words.lower()]:
            self._ask_for(named[0])
        elif others:
            self._make_offer(ASKED, others)
        else:
            self._effects.notify(NO_OTHER)

    def take_answer(self, answered: Answered) -> None:
        if (offer := self._offer) and offer.id == answered.question_id and answered.index is not None:
            self._offer = None
            self._ask_for(offer.names[answered.index])

    def take_prepared(self, prepared: AgentPrepared) -> None:
        lifecycle = self._lifecycle
        if prepared.name != self._wanted:
            return
        if prepared.program:
            self._programs[prepared.name] = prepared.program
        if not lifecycle.has_started:
            self._wanted = None
            if prepared.program:
                self._enter(prepared.name, is_on_trial=True)
            else:
                self._fall_back(prepared.problem)
            lifecycle.start()
        elif prepared.program:
            self._prepared = prepared
            if not lifecycle.link:
                self._change(prepared)
            lifecycle.request_restart()
        else:
            self._wanted = None
            self._tell_of_failure(prepared.name, prepared.problem)

    def note_exit(self, exited: events.Exited) -> None:
        """Before the lifecycle starts the next process."""
        if self._prepared:
            self._change(self._prepared)
            self._lifecycle.expect_exit()
        elif self._is_on_trial and not self._lifecycle.is_exit_expected:
            self._fall_back(exited.problem)
            self._lifecycle.expect_exit()

    def open(self) -> None:
        self._is_on_trial = False
        if not (arrival := self._own.arrival):
            return
        memory, mode = self._lifecycle.memory, self._lifecycle.selectors.get("mode")
        last, inherited = self._label(arrival.came_from), memory.inherited_mode
        memory.add_note(recap.for_agent(self._own.remarks, arrival.changes, last))
        if mode and mode.current != memory.mode:
            memory.choose("mode", mode.current)
        self._own.arrival, memory.inherited_mode = None, ""
        self._lifecycle.save()
        lines = [f"🔁 {self._label(self._own.stand_in)} goes on here, with a recap."]
        lines += [f"Its mode is {mode.current_name}."] if mode else []
        lines += [f"/handover returns to {self._label(OWN_AGENT)}."] if self._own.stand_in else []
        asks_less = may_ask_less(mode.current if mode else "", than=inherited)
        lines += [MAY_ASK_LESS.format(agent=last)] if asks_less else []
        self._effects.notify(" ".join(lines), rings=asks_less)

    def look(self) -> None:
        self._is_look_due = False

    def review(self) -> None:
        """After every message. Offers follow from what is remembered, so a restart brings them back."""
        if self.is_under_way or not self._lifecycle.is_ready:
            return
        if self._quota.is_waiting and not self._offer:
            self._make_offer(AT_WALL, [name for name in self._others() if not self._is_out_of_quota(name)])
        elif self._offer and self._offer.text == AT_WALL and not self._lifecycle.memory.quota_wait:
            self._withdraw("The limit has been reset")
        if self._own.stand_in and (wait := self._own.quota_wait) and wait.resets_at:
            self._offer_return_at(wait.resets_at)

    def _offer_return_at(self, resets_at: float) -> None:
        if (seconds := resets_at - self._effects.now()) <= 0:
            self._own.quota_wait = None
            self._lifecycle.save()
            self._make_offer(AT_RESET.format(agent=self._label(OWN_AGENT)), [OWN_AGENT])
        elif not self._is_look_due:
            self._is_look_due = True
            self._effects.remind(min(seconds, LOOK_SECONDS), HandoverDue())

    def _make_offer(self, text: str, names: list[str]) -> None:
        self._withdraw("Replaced by a newer offer")
        self._offer = Offer(secrets.token_hex(8), text, names)
        if names:
            labels = [f"{'Continue with' if name else 'Back to'} {self._label(name)}" for name in names]
            self._effects.greet(self._offer.id, text, labels)

    def _withdraw(self, note: str) -> None:
        offer, self._offer = self._offer, None
        if offer and offer.names:
            self._effects.withdraw(offer.id, note)

    def _ask_for(self, name: str) -> None:
        self._withdraw(f"{self._label(name)} was chosen")
        self._wanted = name
        self._effects.prepare_agent(name)

    def _change(self, prepared: AgentPrepared) -> None:
        self._wanted = self._prepared = None
        self._set_out_for(prepared.name, prepared.changes)
        if prepared.name != OWN_AGENT:
            self._memory_of(prepared.name).leave_conversation()
        self._enter(prepared.name, is_on_trial=True)

    def _fall_back(self, problem: str) -> None:
        failed, arrival = self._own.stand_in, self._own.arrival
        if arrival and arrival.came_from in self._programs:
            name, self._own.arrival = arrival.came_from, None
            self._memory_of(name).inherited_mode = ""
        else:
            name = OWN_AGENT
            self._set_out_for(name, [])
        self._enter(name, is_on_trial=False)
        self._tell_of_failure(failed, problem)

    def _set_out_for(self, name: str, changes: list[str]) -> None:
        leaving, mode = self._memory_of(self._own.stand_in), self._lifecycle.selectors.get("mode")
        self._memory_of(name).inherited_mode = leaving.inherited_mode or (mode.current if mode else leaving.mode)
        self._own.arrival = Arrival(self._own.stand_in, changes)

    def _enter(self, name: str, *, is_on_trial: bool) -> None:
        self._own.stand_in, self._is_on_trial = name, is_on_trial
        self._lifecycle.use(self._programs[name], self._memory_of(name))
        self._quota.forget_readings()

    def _tell_of_failure(self, name: str, problem: str) -> None:
        present = self._label(self._own.stand_in)
        self._effects.notify(FELL_BACK.format(agent=self._label(name), problem=problem, other=present), rings=True)

    def _others(self) -> list[str]:
        installed = [name for name in self._effects.installed_agents() if name != self._label(OWN_AGENT)]
        return [name for name in (OWN_AGENT, *installed) if name != self._own.stand_in]

    def _is_out_of_quota(self, name: str) -> bool:
        wait = self._memory_of(name).quota_wait
        return wait is not None and self._effects.now() < wait.try_at

    def _memory_of(self, name: str) -> SessionMemory:
        if name == OWN_AGENT:
            return self._own
        return self._own.others.setdefault(name, SessionMemory(name, self._own.folder, has_greeted=True))

    def _label(self, name: str) -> str:
        return name or self._programs[OWN_AGENT].agent_name
