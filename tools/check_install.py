"""Installs the last commit as a user would, from a wheel and from a git URL, and runs the demo from each.

python -m tools.check_install
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

import requests

from tools.screenshot import demo_address

CHECKOUT = Path(__file__).parents[1]
PROMPT = "Does the installed copy answer?"
ANSWER_SECONDS = 60
# Nothing may lead back to the checkout.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


def run(folder: Path, *argv: str | Path) -> None:
    subprocess.run(argv, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)


def check(folder: Path, requirement: str | Path, assets: list[str]) -> None:
    folder.mkdir()
    run(folder, sys.executable, "-m", "venv", "venv")
    run(folder, folder / "venv/bin/pip", "install", "--disable-pip-version-check", requirement)
    with (
        demo_address(folder / "venv/bin/threadline", cwd=folder, env=ENVIRONMENT) as address,
        requests.Session() as web,
    ):
        web.trust_env = False
        web.headers["Origin"] = urljoin(address, "/").rstrip("/")
        for path in ("", *(f"page/{name}" for name in assets)):
            web.get(urljoin(address, path and f"/{path}"), timeout=10).raise_for_status()
        converse(web, address)
    print(f"ok: {requirement} served the page and answered a message")


def converse(web: requests.Session, address: str) -> None:
    deadline = time.monotonic() + ANSWER_SECONDS
    with web.get(f"{address}events", stream=True, timeout=ANSWER_SECONDS) as events:
        chats = (json.loads(line.removeprefix(b"data: "))["chats"][0] for line in events.iter_lines(None) if line)
        chat = next(chats)
        prompt = {"text": PROMPT, "thread": chat["topics"][-1]["id"]}
        web.post(f"{address}chats/{chat['key']}/say", json=prompt, timeout=10).raise_for_status()
        while not any(each["from"]["is_bot"] and PROMPT in each.get("text", "") for each in next(chats)["messages"]):
            if time.monotonic() > deadline:
                raise TimeoutError("no answer came")


def main() -> None:
    with TemporaryDirectory(prefix="threadline-install-") as name:
        scratch = Path(name)
        # Built in a clone, since setuptools leaves its build folder beside the source.
        run(scratch, "git", "clone", "--quiet", CHECKOUT, "source")
        run(scratch, sys.executable, "-m", "build", "--quiet", "--outdir", "dist", "source")
        [wheel] = scratch.glob("dist/*.whl")
        folders = (scratch / "source/bridge/sandbox/page", scratch / "source/bridge/pages/shared")
        assets = [each.name for folder in folders for each in folder.iterdir()]
        check(scratch / "from-wheel", wheel, assets)
        check(scratch / "from-git", f"git+{CHECKOUT.as_uri()}", assets)


if __name__ == "__main__":
    main()
