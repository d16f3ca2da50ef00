"""Starts a real agent from the chat: in a new topic, in one line with a worktree, and in an earlier session."""

from bridge.sandbox.rig import COMMAND, eventually
from tests.support import said
from tools.agent_trial import Trial, trial

PATIENCE_SECONDS = 120


def check_menu(name):
    with trial(Menu, name) as menu:
        menu.run()


class Menu(Trial):
    def run(self):
        rig, project = self.rig, self.project.name
        rig.config["projects"] = {"roots": [str(self.project)]}
        rig.write_config()
        rig.environment |= self.variables
        rig.bot.lets_users_create_topics = True
        rig.spawn(*COMMAND, "launcher")
        topic = self.start_in_new_topic("mock say apples", "🆕")
        self.check("answers a new topic's message there", self.said(topic, "heard: apples"))
        self.check("and the topic takes its name", self.thread(f"{project}-{self.name}") == topic)

        rig.owner.say(rig.chat, f"/agent {project[:4].upper()} {self.name} @fix-tax mock say pears", topic)
        self.check("one line makes a new thread", self.said(self.thread(f"{project}-fix-tax"), "heard: pears"))
        self.check("in a worktree", "worktrees/fix-tax" in self.model.heard[-1])

        rig.owner.say(rig.chat, "/close", topic)
        self.said(topic, "is closed")
        topic = self.start_in_new_topic("mock say plums", "↩️")
        sessions = self.said(topic, "Which session?")
        self.check("a prompt waits for its session", not any("plums" in each for each in self.model.heard))
        rig.owner.send_tap(rig.chat, sessions, sessions["reply_markup"]["inline_keyboard"][1][0]["callback_data"])
        self.said(topic, "heard: plums")
        self.check("and goes to the earlier one", any("apples" in e and "plums" in e for e in self.model.heard))

    def start_in_new_topic(self, prompt, mark):
        rig = self.rig
        topic = rig.owner.say(rig.chat, prompt)["message_thread_id"]

        def offered():
            question = rig.chat.sent_by_bots(topic)[0]
            rig.owner.tap(rig.chat, question, "Refresh")
            return question if "Pick a project" in question["text"] else None

        self.said(topic, prompt)
        rig.owner.tap(rig.chat, eventually(offered), "📁")
        rig.owner.tap(rig.chat, self.said(topic, "Which agent"), f"{mark} {self.name}")
        return topic

    def said(self, thread, words):
        return said(self.rig, thread, words, timeout=PATIENCE_SECONDS)

    def thread(self, name):
        return eventually(lambda: self.rig.chat.thread_named(name), PATIENCE_SECONDS)
