"""For checks against other people's programs: only their install has a network."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import psutil

CHECKOUT = Path(__file__).resolve().parents[1]
_INSIDE = "THREADLINE_CHECK_SCRATCH"


def run_isolated(install, exercise):
    """`install(scratch)` returns more variables. The script then reruns, to `exercise(scratch)` on loopback alone."""
    if scratch := os.environ.get(_INSIDE):
        check("the namespace has no network", not any(link.isup for link in psutil.net_if_stats().values()))
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return exercise(Path(scratch))
    with tempfile.TemporaryDirectory(prefix="threadline-check-") as scratch:
        environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "DO_NOT_TRACK": "1", _INSIDE: scratch}
        environment |= {"HOME": str(folder(scratch, "home")), "TMPDIR": str(folder(scratch, "tmp"))}
        environment |= install(Path(scratch))
        unshare = ["unshare", "-n", *(["--map-root-user"] if os.geteuid() else [])]
        again = [sys.executable, "-m", sys.modules["__main__"].__spec__.name, *sys.argv[1:]]
        sys.exit(subprocess.run([*unshare, *again], cwd=CHECKOUT, env=environment, check=False).returncode)


@contextmanager
def fresh_home():
    with (
        tempfile.TemporaryDirectory(prefix="home-", ignore_cleanup_errors=True) as home,
        patch.dict(os.environ, HOME=home),
    ):
        yield


def npm_install(scratch, *packages):
    subprocess.run(["npm", "install", "--prefix", scratch, "--ignore-scripts", "--no-audit", *packages], check=True)
    return npm_variables(scratch)


def npm_variables(scratch):
    return {"PATH": f"{scratch}/node_modules/.bin:{os.environ['PATH']}", "npm_config_offline": "true"}


def folder(parent, name):
    (path := Path(parent) / name).mkdir(parents=True, exist_ok=True)
    return path


def check(claim, holds):
    if not holds:
        sys.exit(f"FAILED  {claim}")
    print(f"ok      {claim}", flush=True)
