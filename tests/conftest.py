import gc
import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from bridge.cli.common import no_collections
from bridge.sandbox import Sandbox
from bridge.sandbox.rig import UNPACED
from tests.forking_rig import ForkingRig

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell ignores Ctrl-C for a job in the background, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Likewise for nohup. A handler that does nothing keeps the suite running, and is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

# The overview card comes on a timer, and would appear at random among the messages that tests count.
QUIET = {"overview_card": False}

# By default Python searches for garbage after every 700 new objects, and tests make millions.
gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with no_collections():
        return (yield)


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch):
    """No test can find the user's own home, key or token."""
    for name in list(os.environ):
        if name.startswith(("THREADLINE_", "TELEGRAM_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("THREADLINE_HOME", str(tmp_path / "home"))


@pytest.fixture
def telegram():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect

    from tools.screenshot import NO_CHROMIUM, find_chromium, new_browser

    if not find_chromium():
        pytest.skip(NO_CHROMIUM)
    expect.set_options(timeout=15_000)
    with new_browser() as opened:
        yield opened


@pytest.fixture
def make_rig(telegram, tmp_path):
    """A home with a config, and no leader yet. Pacing is lifted unless the test sets a rate."""
    with ExitStack() as stack:

        def make(*, threaded=True, flood=None, **settings):
            bot = telegram.add_bot(threaded=threaded, flood=flood)
            return stack.enter_context(ForkingRig(telegram, tmp_path / "home", bot, **UNPACED | QUIET | settings))

        yield make


@pytest.fixture
def start_rig(make_rig):
    def start(**settings):
        rig = make_rig(**settings)
        rig.start_leader()
        rig.pair()
        return rig

    return start


@pytest.fixture
def rig(start_rig):
    """A running leader, paired with the owner's private chat in Threaded Mode."""
    return start_rig()


@pytest.fixture
def classic_rig(start_rig):
    return start_rig(threaded=False)
