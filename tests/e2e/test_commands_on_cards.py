"""A password in a tool's command does not get past the leader, whoever reports it."""

import requests

from tests.support import said


def test_a_command_reported_over_http_reaches_neither_the_card_nor_any_file(rig):
    key = rig.run_json("key", "add", "script")
    events = [
        {"type": "tool", "name": "shell", "reason": "curl -u me:SECRET localhost", "call": "c"},
        {"type": "tool", "name": "redis-cli -a SECRET", "call": "c"},
    ]
    with requests.Session() as session:
        session.trust_env = False
        assert session.post(f"{key['base_url']}/bot{key['key']}/reportActivity", json={"events": events}).ok
    card = said(rig, key["thread_id"], "redis-cli -a …")["text"]
    assert "curl -u …" in card and "SECRET" not in card + str(rig.inspect())
    assert not [path for path in rig.home.state.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]
