"""The group's commands, answered in the test's own process."""

PAUSED = "is paused by a spend cap."


def answer_to(harness, text):
    harness.say(text)
    [(_, command)] = harness.signals
    return harness.personas.commands.answer(harness.ada, command)


def test_help_lists_the_declared_commands_by_who_may_use_them(harness):
    assert answer_to(harness.open(), "/help@ada_bot").splitlines()[2:] == [
        "/status shows what each has done and cost.",
        "For admins: /compact folds the older chat into a summary."
        " /set probability 0.05 and /set cooldown 30 decide how often a persona joins in unasked.",
    ]


def test_status_says_when_a_cap_has_paused_the_persona(harness):
    harness.open().ask()
    assert PAUSED not in answer_to(harness, "/status@ada_bot")
    operator = harness.rig.session("ada")
    harness.callback(operator.call, "setBudget", {"name": "ada", "daily": "off"})
    operator.call("setBudget", {"name": "ada", "daily": 0.0001})
    assert answer_to(harness, "/status@ada_bot").startswith(f"⏸ {harness.ada.persona.name} {PAUSED}")
