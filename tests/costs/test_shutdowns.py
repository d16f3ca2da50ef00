"""Models that the price list says are shut down."""

import gzip
import json
import re
from datetime import date, timedelta
from pathlib import Path

from bridge.config import PricesConfig
from bridge.costs.litellm import read_list
from bridge.costs.loader import PriceLoader
from tests.costs.outside import outside

ROOT = Path(__file__).resolve().parents[2]


def ending_in(days, **more):
    return {"input_cost_per_token": 1e-6, "deprecation_date": str(date.today() + timedelta(days=days))} | more


def test_doctor_warns_of_each_model_in_the_config_that_is_shut_down_or_soon_will_be(make_rig):
    rig = make_rig()
    listed = {name: ending_in(-1) for name in ("eyes", "flag", "own", "unused")}
    listed |= {"old": ending_in(0, successor_model="new"), "brief": ending_in(60), "far": ending_in(61)}
    listed["odd"] = ending_in(0, deprecation_date="soon")
    (rig.home.state / rig.config["prices"]["url"]).write_text(json.dumps(listed))
    (rig.home.config_file.parent / "ada.md").write_text("Be brief.")
    ada = {"persona": "ada.md", "model": "old", "summary_model": "brief", "base_url": rig.sandbox.url}
    commands = {"a": ["agent", "--model=flag"], "b": ["agent", "-m", "far"], "c": ["agent", "-m", "odd"]}
    rig.config |= {"personas": {"ada": ada}, "group": {"vision_model": "eyes"}, "agents": {"commands": commands}}
    rig.config["prices"]["models"] = {"own": {"input": 1, "output": 1}}
    rig.write_config()
    checks = json.loads(rig.run("doctor", "--json").stdout)["checks"]
    assert [
        (it["status"], it["detail"].partition(" on ")[0], it["fix"]) for it in checks if it["check"] == "models"
    ] == [
        ("note", "old was shut down", "name new in [personas.ada]"),
        ("note", "brief will be shut down", "name a current model in [personas.ada]"),
        ("note", "eyes was shut down", "name a current model in [group]"),
        ("note", "flag was shut down", "name a current model in agents.commands.a"),
        ("note", "own was shut down", "name a current model in [prices.models]"),
    ]


def test_a_list_that_an_earlier_version_saved_serves_until_it_is_fetched_again(server, home):
    loader = PriceLoader(PricesConfig(server.url), home)
    loader.refresh(now := 1_800_000_000.0)
    saved = json.loads((home.state / "prices.json").read_text())
    # As version 0.1.0 wrote it.
    saved = {key: saved[key] for key in ("source", "fetched_at", "file_stamp")}
    saved |= {"listed": {"demo": [[[0, [1.0]]]]}, "retired": {"gone": [[[0, [2.0]]], [[0, [4.0]]]]}}
    (home.state / "prices.json").write_text(json.dumps(saved))
    upgraded = PriceLoader(loader.config, home)
    assert (upgraded.prices(now).status, upgraded.is_due(now)) == ("stale", True)
    upgraded.refresh(now)
    assert upgraded.prices(now, with_retired=True).listed["gone"].rates(1, "priority").input == 4


def test_no_doc_example_or_tool_names_a_model_with_a_shutdown_date():
    listed = read_list(gzip.decompress(outside("litellm-prices.json.gz").read_bytes()))
    patterns = ("README.md", "docs/*.md", "examples/**/*.toml", "examples/*.py", "tools/*.py")
    text = "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    named = set(re.findall(r"\b(?:gpt|claude|gemini)-[\w.-]*\w", text)) & set(listed)
    assert named and [name for name in named if listed[name].shutdown] == []
