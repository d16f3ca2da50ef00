import pytest

from routing.commands import ChatCommand, command_of, is_command
from routing.inbound import is_heard, read_update
from routing.targets import Chats

ORDER = "/budget all daily off"
PARAGRAPH = {"type": "paragraph", "text": ORDER}


def formatted(kind):
    return {"text": ORDER, "entities": [{"type": kind, "offset": 0, "length": len(ORDER)}]}


@pytest.mark.parametrize(
    ("message", "command"),
    [
        ({"text": "/Use@A_bot my agent"}, ChatCommand("use", "my agent", "a_bot")),
        ({"text": " /help"}, ChatCommand("help")),
        ({"text": "/etc/passwd"}, None),
        ({"text": "a /b"}, None),
        (formatted("bot_command"), ChatCommand("budget", "all daily off")),
        ({"rich_message": {"blocks": [PARAGRAPH]}}, ChatCommand("budget", "all daily off")),
        (
            {"text": "/queue fix init.py", "entities": [{"type": "italic", "offset": 11, "length": 4}]},
            ChatCommand("queue", "fix __init__.py"),
        ),
    ],
)
def test_a_typed_command_is_split(message, command):
    assert command_of(message) == command


@pytest.mark.parametrize(
    "message",
    [
        {"text": ORDER, "forward_origin": {"type": "hidden_user"}},
        {"text": ORDER, "via_bot": {"username": "gif"}},
        {"caption": ORDER, "photo": [{"file_id": "1"}]},
        *map(formatted, ("blockquote", "expandable_blockquote", "code", "pre")),
        {"rich_message": {"blocks": [{"type": "blockquote", "blocks": [PARAGRAPH]}]}},
        {"rich_message": {"blocks": [{"type": "pre", "text": ORDER}]}},
        {"rich_message": {"blocks": [PARAGRAPH, {"type": "photo", "photo": [{"file_id": "1"}]}]}},
        {"rich_message": {"blocks": [PARAGRAPH]}, "forward_origin": {"type": "hidden_user"}},
    ],
)
def test_what_the_sender_did_not_type_as_a_command_is_a_prompt(message):
    assert not is_command(message) and command_of(message) is None
    assert is_heard_from_a_listed_user(message)


@pytest.mark.parametrize("message", [{"text": "/code-review"}, {"rich_message": {"blocks": [PARAGRAPH]}}])
def test_a_listed_user_gives_no_command_of_any_form(message):
    assert not is_heard_from_a_listed_user(message)


def is_heard_from_a_listed_user(message):
    arrival = read_update({"message": message | {"message_id": 1, "chat": {"id": -5}, "from": {"id": 2}}})
    return is_heard(arrival, Chats(owner_id=1, group_id=-5), [2])
