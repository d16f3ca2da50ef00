"""Answers a real agent's own questions and its requests for permission, as someone with a phone would."""

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tools.agent_trial import Trial, trial
from tools.mock_asking import NEW_LINE

# How each agent that asks questions of its own is made to plan. Codex asks them only then.
PLAN_MODE = {"claude": "/mode plan", "codex": "/plan"}


class Asking(Trial):
    def reply(self, request, words):
        """Returns the answer."""
        calls = len(self.model.heard)
        answer = visible_text(self.agent.reply_to(self.agent.send(words, reply_to=request["message_id"])))
        self.check("the model is given the reply once", self.model.heard[-1].count(words) == 1)
        late = sum(words not in each for each in self.model.heard[calls:])
        self.check(f"after {late} more of its calls, and never after more than one", late <= 1)
        self.check("the request shrinks", eventually(lambda: self.shown(request).startswith(f"💬 No: {words}")))
        between = [each for each in self.agent.rung if each["message_id"] > request["message_id"]]
        self.check("and only the answer rings", len(between) == 1 and "what to do instead" not in answer)
        return answer

    def shown(self, message):
        return self.rig.chat.messages[message["message_id"]]["text"]

    def edit(self):
        (path := self.project / "tax.py").write_text("".join(f"rate_{n} = {n}\n" for n in range(1, 301)))
        prompt = self.agent.send(f"mock edit {path}")
        request = self.agent.says("Allow this?", after=prompt)
        lines = f" 281 rate_281 = 281\n-282 rate_282 = 282\n+282 {NEW_LINE}\n 283 rate_283 = 283"
        self.check("an edit shows at line 282", "tax.py, line 282" in request["text"] and lines in request["text"])
        self.agent.tap(request, "✅")
        self.agent.reply_to(prompt)
        self.check("and is made after a tap", NEW_LINE in path.read_text())

    def refuse_a_command(self):
        """Only an agent that can be steered is made to work on after the refusal."""
        order = "insist" if self.name in PLAN_MODE else "run"
        request = self.agent.says("Allow this?", after=self.agent.send(f"mock {order} touch unwanted"))
        answer = self.reply(request, "mock say instead")
        self.check("a reply refuses a command", "heard: instead" in answer and not (self.project / "unwanted").exists())

    def enter_plan_mode(self):
        command = self.agent.send(PLAN_MODE[self.name])
        eventually(lambda: self.agent.replies_to(command) or "mode is now" in visible_text(self.agent.sent[-1]))

    def answer_questions(self):
        prompt = self.agent.send("mock ask three")
        first = self.agent.says("Question 1 of 3", after=prompt)
        self.check("its question has its choices' descriptions", "MySQL: About mysql" in first["text"])
        self.agent.tap(first, "MySQL")
        second = self.agent.says("Question 2 of 3", after=first)
        self.agent.tap(second, "Lint")
        if takes_several := "Done" in second["text"]:
            self.agent.tap(second, "Tests")
            self.agent.tap(second, "Done")
        self.agent.says("Question 3 of 3", after=second)
        self.agent.reply_to(self.agent.send("Trolleys"))
        result = self.model.heard[-1].rpartition("About baskets")[2]
        chosen = ("MySQL", "Tests, Lint" if takes_several else "Lint", "Trolleys")
        self.check(f"the model is told {chosen}", all(result.count(each) == 1 for each in chosen))

    def approve_a_plan(self):
        request = self.agent.says("Approve this plan?", after=self.agent.send("mock plan first"))
        rendered = "1. Add a carts table\n2. Read the guide (https://example.com/guide)"
        self.check("its plan is rendered", rendered in request["text"] and "**" not in request["text"])
        self.check("a reply refuses it", "heard: smaller" in self.reply(request, "mock say smaller"))
        prompt = self.agent.send("mock plan second")
        request, calls = self.agent.says("Approve this plan?", after=prompt), self.model.calls
        self.agent.tap(request, "✅")
        self.agent.reply_to(prompt)
        self.check("a tap lets it go on", self.model.calls > calls)


def check_questions(name):
    with trial(Asking, name) as asking:
        asking.variables["INITIAL_AGENT_MODE"] = "read-only"  # Or Codex would edit without asking.
        asking.start()
        asking.refuse_a_command()
        if name in PLAN_MODE:
            asking.edit()
            asking.enter_plan_mode()
            asking.answer_questions()
            asking.approve_a_plan()
        asking.end()
