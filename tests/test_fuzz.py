import pytest

from tools.fuzz import fuzz
from tools.fuzz_targets import TARGETS


@pytest.mark.parametrize("target", TARGETS)
def test_a_short_fuzz_run_finds_no_fault(target):
    assert fuzz(target, seed=7, runs=150) == (150, [])
