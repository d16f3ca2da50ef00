import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.known_agents import SHORT_NAMES
from routing.agent_command import Workplace, argument_of, branch_stem, free_name, parse, with_prompt
from routing.callers import checked_name
from routing.commands import is_command
from routing.words import words_of

AGENTS = ("claude", "codex", "opencode")
NAMES = ("shop", "shop-api", "My Notes", "my", "blog", "Cafe\u0301")
PLACES = [*(Workplace("", name, f"/code/{name}", AGENTS) for name in NAMES), Workplace("nas", "blog", "/b", AGENTS)]


@pytest.mark.parametrize(
    ("typed", "projects", "agent", "branch", "prompt"),
    [
        ("", "", "", "", ""),
        ("shop codex @fix-tax Fix the rounding", "local:shop", "codex", "fix-tax", "Fix the rounding"),
        ("SHOP Claude: fix  it", "local:shop", "claude", "", "fix  it"),
        ("shop-a cl @Fix/It", "local:shop-api", "claude", "Fix/It", ""),
        ("sh claude go", "local:shop local:shop-api", "claude", "", "go"),
        ("my notes claude", "local:My Notes", "claude", "", ""),
        ("café cod", "local:Cafe\u0301", "codex", "", ""),
        ("blog claude", "local:blog nas:blog", "claude", "", ""),
        ("nas:b claude", "nas:blog", "claude", "", ""),
        ("api", "local:shop-api", "", "", ""),
        ("shpo claude fix it", "", "claude", "", "fix it"),
        ("claude fix it", "", "claude", "", "fix it"),
        ("api is down again", "", "", "", "api is down again"),
        ("shop open the file", "local:shop", "", "", "open the file"),
        ("shop c", "local:shop", "", "", "c"),
        ("shop gemini @x go", "local:shop", "gemini", "x", "go"),
        ("shop claude @ noon", "local:shop", "claude", "", "@ noon"),
        ("shop\nClaude says:\n\n  @bob", "local:shop", "", "", "Claude says:\n\n  @bob"),
        ("shop claude \n  indented", "local:shop", "claude", "", "  indented"),
    ],
)
def test_what_a_command_means(typed, projects, agent, branch, prompt):
    command = parse(typed, PLACES, SHORT_NAMES)
    assert " ".join(place.full_name for place in command.matches) == projects
    assert (command.agent, command.branch, command.prompt) == (agent, branch, prompt)


@given(st.sampled_from(PLACES), st.sampled_from(AGENTS), st.text(min_size=1).map(str.strip).filter(bool))
def test_a_whole_command_gives_back_its_parts_and_a_prompt_that_is_no_command(place, agent, prompt):
    command = parse(f"{place.full_name.upper()} {agent} @b {prompt}", PLACES)
    assert (command.matches, command.agent, command.branch, command.prompt) == ((place,), agent, "b", prompt)
    message = with_prompt({"text": "/agent", "entities": [{"type": "bold", "offset": 0, "length": 6}]}, prompt)
    assert words_of(message).endswith(prompt) and not is_command(message)


@given(st.lists(st.sampled_from([*NAMES, *AGENTS, "s", "co", "@x", "@", ",", " ", " ", "\n", "\t"])).map("".join))
def test_a_prompt_is_always_the_end_of_what_was_typed(typed):
    first_line, _, later_lines = typed.partition("\n")
    command = parse(typed, PLACES)
    assert typed.endswith(command.prompt) and command.prompt.endswith(later_lines.lstrip("\n"))
    assert command.branch in first_line


@given(st.text(min_size=1, max_size=255), st.text(max_size=100), st.integers(0, 3))
def test_names_and_branches_are_always_valid_and_names_are_free(project, prompt, taken_count):
    taken, stem = set(), branch_stem(prompt)
    for _ in range(taken_count + 1):
        name = free_name(project, stem or "claude", taken.__contains__)
        assert checked_name(name) == name and name not in taken
        taken.add(name)
    assert stem.isascii() and (not stem or all(part.isalnum() for part in stem.split("-")))


def test_only_the_owners_own_caption_is_the_command():
    photo = {"caption": "/agent@bot shop", "photo": [{"file_id": "1"}]}
    assert argument_of(photo) == "shop"
    assert argument_of(photo | {"forward_origin": {}}) is argument_of(photo | {"caption": "/agents"}) is None
