"""Optional data that is too large, or not ours, to keep in the repository."""

from pathlib import Path

import pytest


def outside(name):
    path = Path(__file__).resolve().parents[3] / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the optional data {name} is not beside this checkout")
    return path
