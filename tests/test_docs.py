"""The docs' examples run, and nothing that users can type is left out of the docs."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path
from typing import get_args

import click
import msgspec
import pytest

from bridge import config
from bridge.cli import threadline
from bridge.follower.agents.settings import AgentSettings
from bridge.follower.launcher.settings import ProjectSettings
from bridge.protocol.methods import LEADER_METHODS, OperatorMethod
from bridge.sandbox.rig import eventually
from routing.methods import METHODS
from tests.support import StockBot, said

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        )
    ]


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")
        elif not command.hidden:
            yield f"{prefix}{name}"


def keys(schema):
    for field in msgspec.structs.fields(schema):
        yield field.name
        for inner in (kind for outer in get_args(field.type) for kind in (outer, *get_args(outer))):
            if isinstance(inner, type) and issubclass(inner, msgspec.Struct):
                yield from keys(inner)


@pytest.fixture
def on_path(rig, tmp_path):
    (tmp_path / "threadline").write_text(f'#!/bin/sh\nexec {sys.executable} -m bridge "$@"\n')
    (tmp_path / "threadline").chmod(0o755)
    return {"PATH": f"{tmp_path}:{os.environ['PATH']}", "NO_PROXY": "127.0.0.1"}


def test_every_command_is_documented():
    assert [name for name in commands(threadline) if not re.search(rf"(`|threadline ){name}\b", MANUAL)] == []


def test_every_config_key_is_documented():
    schemas = (
        config._Document,
        config._Prices,
        config.ProfileConfig,
        config.RemoteConfig,
        config.ModelPrice,
        AgentSettings,
        ProjectSettings,
    )
    names = {name for schema in schemas for name in keys(schema)}
    assert [name for name in names if not re.search(rf"[`.\[]{name}[`.\] ]|^{name} = ", MANUAL, re.MULTILINE)] == []


def test_every_method_that_a_key_may_call_is_documented():
    own = [each.__name__ for each in LEADER_METHODS.values() if not issubclass(each, OperatorMethod)]
    names = [*(method.name for method in METHODS.values()), *(name[0].lower() + name[1:] for name in own)]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("block", blocks("toml"))
def test_config_examples_load(block, tmp_path):
    (path := tmp_path / "config.toml").write_text(block)
    if "mcp_servers" in tomllib.loads(block):
        pytest.skip("another program's config")
    config.read_table(AgentSettings, config.load_config(path).sections["agents"], "")


@pytest.mark.parametrize("block", blocks("python"))
def test_python_examples_run(rig, block):
    process = rig.spawn(sys.executable, "-c", block)
    assert (process.wait(60), "Traceback" in rig.output_of(process)) == (0, False), rig.output_of(process)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize("block", [block for block in blocks("sh") if "curl" in block.values[0]])
def test_curl_examples_run(rig, on_path, block):
    process = rig.spawn("sh", "-ec", block, env=on_path | {"THREADLINE_URL": StockBot.add(rig, "curl").url})
    assert process.wait(30) == 0 and '"ok": true' in rig.output_of(process), rig.output_of(process)
    assert '"ok": false' not in rig.output_of(process)


def test_the_echo_bot_example(rig):
    bot = StockBot.add(rig, "echo")
    rig.spawn(sys.executable, str(ROOT / "examples" / "echo_bot.py"), env={"THREADLINE_URL": bot.url})
    rig.owner.say(rig.chat, "marco", bot.thread_id)
    said(rig, bot.thread_id, "marco", timeout=60)


def test_the_turns_example(rig):
    rig.spawn(sys.executable, str(ROOT / "examples" / "turns.py"))
    thread = eventually(lambda: rig.chat.thread_named("shout"))
    rig.owner.say(rig.chat, "hello", thread)
    rig.owner.tap(rig.chat, said(rig, thread, "Shout “hello”?"), "Yes")
    said(rig, thread, "HELLO")


def test_the_nightly_example(rig, on_path):
    job = rig.spawn(str(ROOT / "examples" / "nightly.sh"), env=on_path)
    thread = eventually(lambda: rig.chat.thread_named("nightly"))
    rig.owner.tap(rig.chat, said(rig, thread, "Deploy?"), "yes")
    assert job.wait(30) == 0
    said(rig, thread, "Deployed.")
    said(rig, thread, "tests passed")
