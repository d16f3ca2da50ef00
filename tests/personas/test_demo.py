from bridge.sandbox import demo


def test_the_demo_has_a_group_in_which_both_personas_answer():
    with demo.open_demo(0, lambda: None) as running:
        running.start()
        [group] = {chat for bot in running._rig.sandbox.bots for chat in bot.chats.values() if not chat.is_private}
        answers = [each for each in group.messages.values() if demo.GROUP_OPENER in each.get("text", "")][1:]
    assert {each["from"]["username"] for each in answers} == {"ada_bot", "pip_bot"}


def test_without_the_extra_it_says_how_to_get_the_group(monkeypatch, capsys):
    monkeypatch.setattr(demo, "has_extra", lambda: False)
    with demo.open_demo(0, lambda: None) as running:
        assert running._open_group() is None
    assert "threadline[personas]" in capsys.readouterr().err
