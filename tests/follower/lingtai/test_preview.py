import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bridge import config
from bridge.cli.card import card
from tests.costs.outside import outside
from tests.follower.lingtai.agent import DEMO, rounds


@pytest.fixture
def preview(tmp_path):
    def run(folder, prices, *options):
        (tmp_path / "home").mkdir(exist_ok=True)
        (tmp_path / "home" / "config.toml").write_text(f"[prices]\nurl = {json.dumps(str(prices))}")
        command = [sys.executable, "-m", "bridge", "card", "--lingtai", folder, "--preview", *options]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


def test_a_real_agents_folder_with_the_real_list(preview):
    done = preview(outside("lingtai-home") / "scout", outside("litellm-prices.json.gz"), "--steps", "10")
    assert (done.returncode, done.stderr, done.stdout.count("configured-model est.")) == (0, "", 10)
    assert "Cost · total ~$0.0056 · in ? · write ? · read $0.0025 · out $0.0016\n" in done.stdout
    assert "Cache · cache 94.4% · miss 6.0k/1.0M · calls 4\n" in done.stdout


def test_without_prices_the_card_is_still_printed(preview, agent):
    agent.log(*rounds(1))
    done = preview(agent.folder, "missing.json")
    assert done.returncode == 0 and "cost n/a (prices unavailable)" in done.stdout
    assert "could not be loaded (No such file or directory)" in done.stderr


def test_with_no_config_file(agent, tmp_path, monkeypatch):
    (tmp_path / "list.json").write_text(json.dumps({"demo": DEMO}))
    defaults = config.PricesConfig(tmp_path / "list.json")
    monkeypatch.setattr(config, "PricesConfig", lambda: defaults)
    agent.log(*rounds(1))
    assert "total ~$0.0160" in CliRunner().invoke(card, ["--lingtai", str(agent.folder), "--preview"]).output


def test_the_folder_above_gets_a_hint(preview, agent):
    agent.log(*rounds(1))
    done = preview(agent.folder.parent, "missing.json")
    assert done.returncode == 1 and done.stderr.endswith(f"did you mean {agent.folder.resolve()}?\n")


def test_an_unreadable_journal_is_named(preview, agent):
    agent.journal.mkdir()
    done = preview(agent.folder, "missing.json")
    assert done.returncode == 1 and "events.jsonl cannot be read" in done.stderr


@pytest.mark.parametrize("arguments", [[], ["--preview"], ["--lingtai", "."], ["text", "--lingtai", ".", "--preview"]])
def test_bad_usage(arguments):
    assert CliRunner().invoke(card, arguments).exit_code == 2
