"""User services that start the leader and the detached followers at boot: systemd units, or launchd agents."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bridge.errors import ThreadlineError
from bridge.follower.detached import COMMAND
from bridge.home import Home


class ServicePlan(NamedTuple):
    files: dict[Path, bytes]
    start: list[list[str]]
    stop: list[list[str]]
    # What starts the leader again after `threadline stop`.
    restart_hint: str


def plan_for(home: Home) -> ServicePlan:
    names = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
    return plan({name: os.environ[name] for name in names if name in os.environ} | home.variables)


def plan(environment: dict[str, str], platform: str = sys.platform) -> ServicePlan:
    return (_launchd if platform == "darwin" else _systemd)(environment)


def run_all(commands: list[list[str]]) -> None:
    for command in commands:
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
        except FileNotFoundError:
            fix = "run `threadline leader` under your own supervisor"
            raise ThreadlineError(f"there is no {command[0]} here; {fix}") from None
        if done.returncode:
            raise ThreadlineError(f"`{' '.join(command)}` failed: {done.stderr.strip() or done.returncode}")


def _systemd(environment: dict[str, str]) -> ServicePlan:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
    variables = "".join(f"Environment={_quoted(f'{name}={value}')}\n" for name, value in environment.items())

    def unit(description: str, role: str, ordering: str, service: str) -> bytes:
        # A command line is the one place where systemd also expands `$`.
        command = " ".join(_quoted(word).replace("$", "$$") for word in (*COMMAND, "service", "run", role))
        return (
            f"[Unit]\nDescription={description}\n{ordering}\n"
            f"[Service]\nExecStart={command}\n{variables}{service}\n[Install]\nWantedBy=default.target\n"
        ).encode()

    leader, followers = "threadline.service", "threadline-followers.service"
    # A leader that was stopped on purpose exits with 0, and stays stopped.
    restarts, runs_once = "Restart=on-failure\nRestartSec=1\n", "Type=oneshot\nRemainAfterExit=yes\n"
    after_leader = f"Wants={leader}\nAfter={leader}\n"
    files = {
        folder / leader: unit("Threadline leader", "leader", "StartLimitIntervalSec=0\n", restarts),
        folder / followers: unit("Threadline detached followers", "followers", after_leader, runs_once),
    }
    systemctl = ["systemctl", "--user"]
    return ServicePlan(
        files,
        [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", leader, followers]],
        [[*systemctl, "disable", "--now", followers, leader]],
        "systemctl --user start threadline",
    )


def _launchd(environment: dict[str, str]) -> ServicePlan:
    folder, domain = Path.home() / "Library" / "LaunchAgents", f"gui/{os.getuid()}"
    jobs: dict[str, dict[str, object]] = {
        "leader": {"KeepAlive": {"SuccessfulExit": False}, "ThrottleInterval": 1},
        "followers": {"AbandonProcessGroup": True},
    }
    files = {
        folder / f"threadline.{role}.plist": plistlib.dumps(
            {"Label": f"threadline.{role}", "ProgramArguments": [*COMMAND, "service", "run", role]}
            | {"EnvironmentVariables": environment, "RunAtLoad": True, **settings}
        )
        for role, settings in jobs.items()
    }
    return ServicePlan(
        files,
        [["launchctl", "bootstrap", domain, str(path)] for path in files],
        [["launchctl", "bootout", domain, str(path)] for path in reversed(files)],
        f"launchctl kickstart {domain}/threadline.leader",
    )


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%")
    return f'"{escaped}"'
