"""Takes a real agent on a subscription through a warning, its limit and the reset, and one on a key through errors."""

import base64
import json
import time

from bridge.sandbox.rig import eventually
from tools.agent_setups import amend, codex_provider, write
from tools.agent_trial import Trial, trial
from tools.mock_quota import MockQuota

# Long enough to meet the limit and restart the follower on a busy machine.
WINDOW_SECONDS = 45
LOGIN_SECONDS = 10**6


def check_quota(name):
    if name not in SUBSCRIBE:
        return
    with trial(Quota, name) as subscribed:
        subscribed.meet_limit()
    with trial(Quota, name) as on_a_key:
        on_a_key.meet_errors()


class Quota(Trial):
    def meet_limit(self):
        SUBSCRIBE[self.name](self.model.url, self.variables)
        self.model.quota = MockQuota(10, int(time.time()) + LOGIN_SECONDS)
        self.start()
        resets_at = int(time.time()) + WINDOW_SECONDS
        self.model.quota = MockQuota(92, resets_at)
        self.say("apples")
        self.agent.said("92% used. It resets")
        self.say("pears")
        self.check("/usage has the quota", self.agent.command("/usage", "5-hour limit: 92% used"))

        self.model.quota = MockQuota(100, resets_at)
        first = self.agent.send("mock say one")
        notice = self.agent.reply_to(first)
        times = [each["unix_time"] for each in notice["entities"] if each["type"] == "date_time"]
        self.check(f"at the limit: {notice['text'].splitlines()[0]}", times == [resets_at])
        prompts = [first, self.agent.send("mock say two"), self.agent.send("mock say three")]
        self.agent.says("3. mock say three", after=first)
        refused = self.model.refused_calls
        self.end()
        self.start()
        self.check("after a restart, /status says why", self.agent.command("/status", "5-hour limit reached"))
        self.check("and so does the card", self.agent.card("Waiting for its quota"))

        eventually(lambda: self.agent.replies_to(prompts[-1]), WINDOW_SECONDS + 30)
        answers = [self.agent.replies_to(prompt)[-1]["text"].rpartition(" ")[2] for prompt in prompts]
        self.check("goes on by itself at the reset, in order", answers == ["one", "two", "three"])
        self.check("with no call meanwhile", self.model.refused_calls == refused)
        counts = [self.count(mark) for mark in ("🪫", "⏸ 5-hour", "⚠️", "hit your")]
        self.check("there was one warning, one notice and no error", counts == [1, 1, 0, 0])
        self.end()

    def meet_errors(self):
        self.start()
        for error in ((429, "rate_limit_error", "Too many requests"), (400, "invalid_request_error", "A bad field")):
            self.model.error = error
            reply = self.order(f"mock say {error[0]}")
            self.check(f"a {error[0]} on an API key is in words: {reply}", reply.startswith("⚠️") and "{" not in reply)
        self.model.error = None
        self.check("and holds nothing up", self.say("figs"))
        self.check("no JSON is in the thread", not any('{"' in each.get("text", "") for each in self.agent.sent))
        self.end()

    def count(self, words):
        """In messages other than /status's."""
        texts = (each.get("text", "") for each in self.agent.sent)
        return sum(words in text and "Session: " not in text for text in texts)


def subscribe_claude(_, variables):
    login = {
        "accessToken": "sk-ant-oat01-dummy",
        "expiresAt": (time.time() + LOGIN_SECONDS) * 1000,
        "subscriptionType": "pro",
    }
    write(".claude", ".credentials.json", {"claudeAiOauth": login | {"scopes": ["user:inference", "user:profile"]}})
    del variables["ANTHROPIC_API_KEY"]


def subscribe_codex(url, variables):
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "mock", "chatgpt_user_id": "mock"}
    claims = {"exp": int(time.time()) + LOGIN_SECONDS, "https://api.openai.com/auth": account}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "dummy"))
    token = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
    tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy", "account_id": "mock"}
    refreshed_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    write(".codex", "auth.json", {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": refreshed_at})
    provider = codex_provider(url) | {"requires_openai_auth": True}
    del provider["env_key"], variables["OPENAI_API_KEY"]
    amend(".codex", "config.toml", chatgpt_base_url=f"{url}/backend-api", model_providers={"mock": provider})


SUBSCRIBE = {"claude": subscribe_claude, "codex": subscribe_codex}
