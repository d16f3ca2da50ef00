from bridge.sandbox import demo


def test_the_demo_has_a_group_in_which_both_personas_answer():
    with demo.open_demo(0, lambda: None) as running:
        running._rig.start_leader()
        group = running._open_group()

        def speakers():
            return {each["from"]["first_name"] for each in group.messages.values() if demo.GROUP_OPENER in each["text"]}

        running._rig.sandbox.wait_for(lambda: len(speakers()) == 3, 60)
    assert speakers() == {"Owner", "Ada", "Pip"}


def test_without_the_extra_it_says_how_to_get_the_group(monkeypatch, capsys):
    monkeypatch.setattr(demo, "has_extra", lambda: False)
    with demo.open_demo(0, lambda: None) as running:
        assert running._open_group() is None
    assert ".[personas]" in capsys.readouterr().err
