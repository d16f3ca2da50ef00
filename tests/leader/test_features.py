import re
from pathlib import Path
from typing import get_type_hints

import pytest

from bridge.leader import assembly
from bridge.leader.features.turns import Turns
from bridge.leader.store import Store
from tests.leader.in_process import Profile

GUIDE = Path(__file__).parents[2] / "docs" / "contributing.md"


def use_features(monkeypatch, classes):
    monkeypatch.setattr(assembly, "FEATURE_CLASSES", classes)


def test_the_guides_command_with_a_button_needs_only_its_file_and_its_registration(tmp_path, monkeypatch):
    module = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1], module)
    use_features(monkeypatch, [*assembly.FEATURE_CLASSES, module["Forget"]])
    profile = Profile(tmp_path)
    profile.owner_says("unread")
    profile.owner_says("/forget")
    [[button]] = profile.outgoing()[-1]["reply_markup"]["inline_keyboard"]
    assert profile.store.inbox.depth(profile.seat) == 1
    profile.tap(button["callback_data"])
    assert profile.store.inbox.depth(profile.seat) == 0 and profile.has_said("They are dropped.")


def test_a_method_with_no_handler_fails_at_start(tmp_path, monkeypatch):
    use_features(monkeypatch, [each for each in assembly.FEATURE_CLASSES if each is not Turns])
    with pytest.raises(TypeError, match=r"no feature handles ClaimTurn, .*QueueTurn"):
        Profile(tmp_path)


def test_two_handlers_for_one_thing_fail_at_start(tmp_path, monkeypatch):
    use_features(monkeypatch, [*assembly.FEATURE_CLASSES, Turns])
    with pytest.raises(TypeError, match="two features handle"):
        Profile(tmp_path)


def test_no_feature_is_handed_the_whole_store():
    assert not [each for each in assembly.FEATURE_CLASSES if Store in get_type_hints(each).values()]
