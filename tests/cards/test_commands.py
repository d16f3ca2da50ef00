"""Of a tool's command, a card shows only what is known to be harmless."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cards.events import Tool
from bridge.cards.redaction import scrub
from bridge.follower.agents.events import ToolCall, ToolChanged
from bridge.follower.agents.outgoing.card_rows import CardRows


def row(title, kind="execute"):
    """As the follower words it, and then it and the leader scrub it."""
    progress = CardRows()
    progress.change_tool(ToolChanged(ToolCall("1", title, kind), is_new=True))
    [tool] = progress.take()
    return scrub(scrub(tool)).reason


@pytest.mark.parametrize("kind", ["execute", "other", ""])
@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("mysql -pSECRET shop", "mysql -p…"),
        ("curl -u me:SECRET https://a.test", "curl -u …"),
        ("`redis-cli -a SECRET`", "redis-cli -a …"),
        ("./login admin SECRET", "./login …"),
        ("PGPASS=SECRET psql && git status", "… && git status"),
        ("echo SECRET | sudo -S ls", "echo … | sudo -S …"),
        ("git commit -m 'a; SECRET'", "git commit -m …"),
        ("git push https://me:SECRET@a.test/b", "git push …"),
        ("cat > .env <<EOF\nls SECRET\nEOF", "cat …"),
        ("pytest --db=SECRET tests", "pytest --db=…"),
        ("python3 login.py SECRET", "python3 login.py …"),
        ("sudo mysql -u me \\\n  SECRET", "sudo mysql -u …"),
        ("Run mysqladmin password secret", "Run mysqladmin …"),
        ("cd shop\nnpm run build", "cd shop ; npm run build"),
    ],
)
def test_a_command_is_cut_at_the_first_word_that_is_not_known(title, shown, kind):
    assert row(title, kind) == shown


@pytest.mark.parametrize(
    "title",
    [
        *("pytest tests/test_tax.py", "uv run python -m pytest -xq tests/test_tax.py::test_a", "git diff --stat"),
        *(
            "cd shop && ls -la src",
            ".venv/bin/ruff check .",
            "make test",
            "Explore the codebase",
            "mcp__threadline__send_file",
        ),
        *("Read src/tax.py", "Read file '/srv/tax.py'", "Writing to tax.py", "List files in '.'", "src/tax.py"),
    ],
)
def test_a_harmless_title_is_shown_whole(title):
    assert row(title) == title


@pytest.mark.parametrize(
    ("title", "kind", "shown"),
    [
        ("Search for 'SECRET' in a.txt", "search", "Search …"),
        ("'SECRET'", "search", "…"),
        ("SECRET", "search", "…"),
        (".env: old => SECRET", "edit", ".env …"),
        ("Fetch https://a.test/hook/SECRET", "fetch", "Fetch …"),
    ],
)
def test_the_titles_of_agents_own_tools_hold_arguments_too(title, kind, shown):
    assert row(title, kind) == shown


@given(
    st.sampled_from(["", "sudo ", "cd a && ", "A=b ", "ls | ", "uv run ", "cat a\n"]),
    st.sampled_from(["mysql", "curl -s", "redis-cli", "unheard-of", "docker login", "pytest -q", "git push", "make"]),
    st.sampled_from([" -p{}", " -a {}", " -u me:{}", " --auth={}", " --auth {}", " KEY={}", " -x a b {}", " '{} x'"]),
    st.text("Zж9-_./:@!#$%=&|;( ", max_size=6),
    st.sampled_from(["", " a.txt", " && ls", " 2>&1 | tail"]),
)
def test_no_value_of_a_flag_is_shown(before, program, flag, noise, after):
    secret = f"Zж{noise}жZ"
    quoted = f'"{secret}"' if set(noise) & set("&|;( ") and "'" not in flag else secret
    assert "ж" not in row(before + program + flag.format(quoted) + after)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("mysql -pSECRET", "mysql -p…"),
        ("redis-cli auth SECRET", "redis-cli …"),
        ("Log in with curl -u me:SECRET to check", "Log in with curl -u …"),
        ("run `vault login SECRET` first", "run …"),
        ("-a SECRET", "-a …"),
        ("make sure that the 3 tests in `test_tax.py` pass - twice", None),
        ("Read the well-known file: it's short", None),
    ],
)
def test_a_reported_tool_keeps_its_prose_but_no_command(text, shown):
    tool = scrub(Tool(text, text, text))
    assert (tool.name, tool.action, tool.reason) == (shown or text,) * 3
