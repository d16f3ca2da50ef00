"""Prompts and stops a real agent from All, where the app opens a topic for each message."""

from bridge.leader.features.app_topics import ROUTED_SECONDS
from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.support import said
from tools.agent_trial import Trial, trial


def check_routing(name):
    with trial(Routing, name) as routing:
        routing.run()


class Routing(Trial):
    def run(self):
        rig = self.rig
        self.start()
        rig.bot.lets_users_create_topics = True
        topic = self.pick_from_all("mock say apples", "Who should get")
        copy = self.agent.said("mock say apples")
        answer = visible_text(self.agent.reply_to(copy))
        self.check("answers a routed prompt under its copy", answer.endswith("heard: apples"))
        self.check("which is a silent forward", "forward_origin" in copy and copy not in self.agent.rung)

        self.agent.send("mock hang")
        eventually(lambda: "mock hang" in self.model.obeyed)
        self.pick_from_all("/stop", "Which agent should stop?")
        self.check("stops at a tap under /stop in All", self.agent.said("⏹ Stopped."))
        is_cleared = eventually(lambda: topic not in rig.chat.topics, 3 * ROUTED_SECONDS)
        self.check("the routed prompt's topic is cleared away", is_cleared)
        self.end()

    def pick_from_all(self, text, question):
        """Returns the topic that the app opened."""
        topic = self.rig.owner.say(self.rig.chat, text)["message_thread_id"]
        self.rig.owner.tap(self.rig.chat, said(self.rig, topic, question), self.name)
        return topic
