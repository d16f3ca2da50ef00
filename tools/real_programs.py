"""Runs other people's Telegram programs through `threadline run`, and straight at the sandbox, and compares the chats.

    python -m tools.real_programs [WORD...]

With words, only the checks whose names hold one of them. It needs `python3.14` (for takopi), `npm`, `go`, `curl`,
`openssl` and `bun` on PATH. REAL_PROGRAMS_PREFIX names a folder that keeps the install. The libraries' examples
come from their source archives, and only pyTelegramBotAPI's are touched: a placeholder token gets a token's shape.
"""

import os
import re
import ssl
import statistics
import subprocess
import sys
import tarfile
import time
from contextlib import ExitStack
from difflib import unified_diff
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from PIL import Image

from bridge.sandbox.flood import FloodLimits
from tools import program_scripts as scripts
from tools.isolation import check, folder, npm_install, run_isolated
from tools.measuring import paired_rig, show
from tools.program_trial import direct, through_run

LIBRARIES = ("python-telegram-bot", "aiogram", "pyTelegramBotAPI")
PLACEHOLDER = "1:placeholder"
AIOHTTP = """import aiohttp, asyncio, sys
async def main():
    async with aiohttp.ClientSession() as session: await session.get(sys.argv[1], raise_for_status=True)
asyncio.run(main())"""
GO = """package main
import ("net/http"; "os")
func main() { if _, err := http.Get(os.Args[1]); err != nil { panic(err) } }"""
# Each fetches the address that follows it.
CLIENTS = {
    "requests": ("python", "-c", "import requests, sys; requests.get(sys.argv[1])"),
    "httpx": ("python", "-c", "import httpx, sys; httpx.get(sys.argv[1])"),
    "urllib": ("python", "-c", "import urllib.request, sys; urllib.request.urlopen(sys.argv[1])"),
    "aiohttp": ("python", "-c", AIOHTTP),
    "node fetch": ("node", "-e", "fetch(process.argv[1])"),
    "node https": ("node", "-e", "require('https').get(process.argv[1], (answer) => answer.resume())"),
    "node axios": ("node", "-e", "require('axios').get(process.argv[1])"),
    "bun fetch": ("bun", "-e", "await fetch(process.argv[1])"),
    "bun https": ("bun", "-e", "require('https').get(process.argv[1], (answer) => answer.resume())"),
    "go": ("go-client",),
    "curl": ("curl", "--fail", "--silent", "--show-error"),
}


def install(scratch):
    prefix = Path(os.environ.get("REAL_PROGRAMS_PREFIX", scratch))
    run, sources = partial(subprocess.run, check=True), folder(prefix, "sources")
    if not (picture := prefix / "picture.png").exists():
        pip = prefix / "venv/bin/pip"
        run(["python3.14", "-m", "venv", prefix / "venv"])
        run([pip, "install", "--quiet", "takopi", "apprise", *LIBRARIES])
        run([pip, "install", "--quiet", "--no-deps", "lingtai"])
        run([pip, "download", "--quiet", "--no-deps", "--no-binary", ",".join(LIBRARIES), "-d", sources, *LIBRARIES])
        for archive in sources.glob("*.tar.gz"):
            with tarfile.open(archive) as opened:
                opened.extractall(sources, filter="data")
        for example in sources.glob("pytelegrambotapi-*/examples/*.py"):
            example.write_text(re.sub(r"(?i)<\w*token>", PLACEHOLDER, example.read_text()))
        npm_install(prefix, "grammy", "@grammyjs/conversations", "telegraf", "axios")
        (prefix / "client.go").write_text(GO)
        run(["go", "build", "-o", "venv/bin/go-client", "client.go"], cwd=prefix)
        Image.new("RGB", (64, 64), "teal").save(picture)
    return {
        "PATH": f"{scripts.OURS}:{prefix}/venv/bin:{os.environ['PATH']}",
        "NODE_PATH": f"{prefix}/node_modules",
        "REAL_PROGRAMS_PREFIX": str(prefix),
        "PICTURE": str(picture),
        "BOT_TOKEN": PLACEHOLDER,
    }


def is_chosen(name):
    return not sys.argv[1:] or any(word in name for word in sys.argv[1:])


def compare(rig, name, command, script):
    shown = []
    for start in (partial(direct, rig), partial(through_run, rig, name)):
        with start(command) as trial:
            for part in script:
                part(trial)
            shown.append(trial.settled().splitlines())
    for line in unified_diff(*shown, "direct", "threadline run", lineterm=""):
        print(line)
    check(f"{name} shows the same {len(shown[0])} lines both ways", shown[0] == shown[1])


def try_clients(rig, scratch):
    """The other host is a server of our own, with a certificate that only the user's own bundle holds."""
    pem, subject = str(scratch / "other.pem"), ("-subj", "/CN=other", "-addext", "subjectAltName=IP:127.0.0.2")
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", f"{pem}.key", "-out", pem, *subject]
    subprocess.run(make, check=True, capture_output=True)
    own = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"), pem)
    handler = type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.2", 443), partial(handler, directory=folder(scratch, "served"))) as other:
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem, f"{pem}.key")
        other.socket = tls.wrap_socket(other.socket, server_side=True)
        Thread(target=other.serve_forever, daemon=True).start()
        for number, (name, client) in enumerate(CLIENTS.items()):
            call = f"https://api.telegram.org/bot{PLACEHOLDER}/sendMessage?text={number}"
            both = '"$@" "$0" && "$@" https://127.0.0.2/'
            done = rig.run("run", "clients", "--", "sh", "-c", both, call, *client, env=own)
            last = rig.chat.sent_by_bots(rig.chat.thread_named("clients"))[-1]["text"]
            print(done.stderr, end="")
            check(f"{name} reaches the thread, and another host", done.returncode == 0 and last == str(number))


def echo_load(rig, prefix):
    with ExitStack() as stack:
        command = scripts.example(prefix, "python_telegram_bot", "echobot")
        bots = [stack.enter_context(through_run(rig, f"echo {number}", command)) for number in range(6)]
        for bot in bots:
            bot.say("awake", until="awake")
        words = ("one", "two", "three")
        for word in words:
            for bot in bots:
                bot.say(word)
        for bot in bots:
            bot.expect(words[-1])
        whole = [f"text: {word}" for word in ("awake", *words)]
        check("six echo bots deliver 18 of 18, in order", all(bot.settled().splitlines() == whole for bot in bots))


def album_load(rig, _):
    with through_run(rig, "album", ("python", f"{scripts.OURS}/ptb_tour.py")) as trial:
        scripts.album(trial)
        *photos, _ = trial.settled().splitlines()
        check("a text follows an album of six", len(photos) == 6 and all("album" in each for each in photos))


def takopi_load(rig, _):
    command, waits = ("sh", "-c", scripts.TAKOPI), []
    for start in (direct(rig, command, FloodLimits()), through_run(rig, "takopi", command)):
        with start as trial:
            trial.expect("is ready")
            waits.append([])
            for steps in range(20, 25):
                trial.say(f"work {steps}", until=f"with work {steps}")
                waits[-1].append(time.time() - (trial.folder / "answered").stat().st_mtime)
    for way, each in zip(("direct", "through the leader"), waits, strict=True):
        show(
            f"takopi's answer behind its own edits, {way}", f"{statistics.median(each):.1f} s, at most {max(each):.1f}"
        )
    check("takopi's answers wait less than 2 s longer than directly", max(waits[1]) < max(waits[0]) + 2)


def exercise(scratch):
    prefix = Path(os.environ["REAL_PROGRAMS_PREFIX"])
    with paired_rig() as rig:
        if is_chosen("clients"):
            try_clients(rig, scratch)
        for name, command, script in scripts.programs(prefix):
            if is_chosen(name):
                compare(rig, name, command, script)
    for load in (echo_load, album_load, takopi_load):
        if is_chosen(load.__name__):
            with paired_rig(flood=FloodLimits()) as rig:
                load(rig, prefix)
                check("Telegram's limits were kept", all(call.status != 429 for call in rig.bot.calls))


if __name__ == "__main__":
    run_isolated(install, exercise)
