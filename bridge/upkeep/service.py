"""User services that start the leader and the launcher at boot: systemd units, or launchd agents."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bridge.errors import ThreadlineError
from bridge.follower.own_command import COMMAND
from bridge.home import Home


class ServicePlan(NamedTuple):
    files: dict[Path, bytes]
    start: list[list[str]]
    stop: list[list[str]]
    # What starts the leader again after `threadline stop`.
    restart_hint: str


def plan_for(home: Home, *, has_leader: bool) -> ServicePlan:
    names = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
    return plan(
        {name: os.environ[name] for name in names if name in os.environ} | home.variables, has_leader=has_leader
    )


def plan(environment: dict[str, str], platform: str = sys.platform, *, has_leader: bool = True) -> ServicePlan:
    return (_launchd if platform == "darwin" else _systemd)(environment, has_leader)


def run_all(commands: list[list[str]]) -> None:
    for command in commands:
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
        except FileNotFoundError:
            fix = "run `threadline leader` under your own supervisor"
            raise ThreadlineError(f"there is no {command[0]} here; {fix}") from None
        if done.returncode:
            raise ThreadlineError(f"`{' '.join(command)}` failed: {done.stderr.strip() or done.returncode}")


def _systemd(environment: dict[str, str], has_leader: bool) -> ServicePlan:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
    variables = "".join(f"Environment={_quoted(f'{name}={value}')}\n" for name, value in environment.items())

    def unit(description: str, role: str, ordering: str, service: str) -> bytes:
        # A command line is the one place where systemd also expands `$`.
        command = " ".join(_quoted(word).replace("$", "$$") for word in (*COMMAND, "service", "run", role))
        return (
            f"[Unit]\nDescription={description}\n{ordering}\n"
            f"[Service]\nExecStart={command}\n{variables}{service}\n[Install]\nWantedBy=default.target\n"
        ).encode()

    leader, launcher = "threadline.service", "threadline-followers.service"
    # What was stopped on purpose exits with 0, and stays stopped.
    always, restarts = "StartLimitIntervalSec=0\n", "Restart=on-failure\nRestartSec=1\n"
    units = {
        leader: unit("Threadline leader", "leader", always, restarts),
        # The launcher ends its agents itself when it is stopped, and they outlive it when it is killed.
        launcher: unit("Threadline launcher", "launcher", f"{always}After={leader}\n", f"{restarts}KillMode=process\n"),
    }
    names = [leader, launcher] if has_leader else [launcher]
    files = {folder / name: units[name] for name in names}
    systemctl = ["systemctl", "--user"]
    return ServicePlan(
        files,
        [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", *names]],
        [[*systemctl, "disable", "--now", *reversed(names)]],
        "systemctl --user start threadline",
    )


def _launchd(environment: dict[str, str], has_leader: bool) -> ServicePlan:
    folder, domain = Path.home() / "Library" / "LaunchAgents", f"gui/{os.getuid()}"
    restarts: dict[str, object] = {"KeepAlive": {"SuccessfulExit": False}, "ThrottleInterval": 1}
    jobs = {"leader": ("leader", restarts)} if has_leader else {}
    jobs["followers"] = "launcher", restarts | {"AbandonProcessGroup": True}
    files = {
        folder / f"threadline.{label}.plist": plistlib.dumps(
            {"Label": f"threadline.{label}", "ProgramArguments": [*COMMAND, "service", "run", role]}
            | {"EnvironmentVariables": environment, "RunAtLoad": True, **settings}
        )
        for label, (role, settings) in jobs.items()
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
