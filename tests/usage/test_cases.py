"""Small logs with their right totals, in a report and as followed. The rates are made up."""

import json
from pathlib import Path

import pytest

from bridge.usage.formats import reader_of
from tests.usage.following import agreed
from tests.usage.machine import write

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_case(machine, case):
    machine.list_prices(**case["prices"])
    paths = [write(machine.user / name, *lines) for name, lines in case["files"].items()]
    assert case["expected"].items() <= machine.totals().items()
    source = paths[0].relative_to(machine.user).parts[0].removeprefix(".")
    agreed(machine, source, *(reader_of(source).session_of(str(path)) for path in paths))
