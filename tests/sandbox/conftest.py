import pytest
import requests


class Api:
    """Raw HTTP to a bot whose owner has said "hello", as message 1."""

    def __init__(self, sandbox, **settings):
        self.sandbox = sandbox
        self.bot = sandbox.add_bot(**settings)
        self.owner = sandbox.add_person("Owner")
        self.chat = self.owner.chat_with(self.bot)
        self.owner.say(self.chat, "hello")

    def request(self, path, verb="POST", **options):
        url = self.sandbox.url + (path if path.startswith("/") else f"/bot{self.bot.token}/{path}")
        with requests.Session() as session:
            session.trust_env = False
            return session.request(verb, url, **{"timeout": 15} | options)

    def outcome(self, path, **options):
        """The result, or the error as "400 Bad Request: …"."""
        response = self.request(path, **options)
        envelope = response.json()
        assert response.status_code == (200 if envelope["ok"] else envelope["error_code"])
        return envelope["result"] if envelope["ok"] else f"{response.status_code} {envelope['description']}"

    def __call__(self, method, **params):
        return self.outcome(method, json={"chat_id": self.chat.id} | params)

    def upload(self, method, files, **params):
        return self.outcome(method, files=files, data={"chat_id": self.chat.id} | params)


@pytest.fixture
def make_api(telegram):
    return lambda **settings: Api(telegram, **settings)


@pytest.fixture
def api(make_api):
    return make_api()
