"""What the leader adds to an HTTP call, and what it and a follower weigh. Pacing is lifted.

The floor is what any durable proxy has to add: one more `requests` call, and two synced commits.

python -m tools.bench_proxy
"""

import asyncio
import socket
import sqlite3
import statistics
import sys
import time
from urllib.parse import urlsplit

import aiohttp
import requests

from bridge.sandbox.rig import eventually
from tools.measuring import in_own_process, key_for, mebibytes, paired_rig, seconds_of, show

SMALL = "3 tests failed in the payments suite."
HELD_POLLS = 500


def interleaved_medians(urls, params, database):
    """Milliseconds for each URL, and for two synced commits. Taking turns gives them the same machine."""
    db = sqlite3.connect(database, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS calls (text)")

    def commit_twice():
        db.execute("INSERT INTO calls VALUES (?)", [params["text"]])
        db.execute("DELETE FROM calls")

    with requests.Session() as session:
        session.trust_env = False
        calls = [lambda url=url: session.post(url, json=params).raise_for_status() for url in urls]
        rounds = [[seconds_of(each) for each in (*calls, commit_twice)] for _ in range(1500)]
    return [1000 * statistics.median(column) for column in zip(*rounds[100:], strict=True)]


def calls_per_second(urls, seconds=4):
    async def run():
        async def client(url):
            done = 0
            while time.monotonic() < deadline:
                async with session.post(url, json={"text": SMALL}, raise_for_status=True) as response:
                    done += (await response.json())["ok"]
            return done

        deadline = time.monotonic() + seconds
        async with aiohttp.ClientSession() as session:
            return sum(await asyncio.gather(*map(client, urls))) / seconds

    return asyncio.run(run())


def hold_poll(url):
    parts = urlsplit(url)
    connection = socket.create_connection((parts.hostname, parts.port))
    connection.sendall(f"GET {parts.path}/getUpdates?timeout=50 HTTP/1.1\r\nHost: leader\r\n\r\n".encode())
    return connection


def main():
    with paired_rig() as rig:
        show("Leader, idle", f"{mebibytes(rig.leader.pid):.0f} MiB")
        url, thread = key_for(rig, "http")
        urls = [f"{rig.sandbox.url}/bot{rig.bot.token}/sendMessage", f"{url}/sendMessage"]

        def overhead(label, text):
            params = {"chat_id": rig.chat.id, "message_thread_id": thread, "text": text}
            direct, proxied, commits = in_own_process(interleaved_medians, urls, params, rig.home.state / "floor.db")
            added, floor = proxied - direct, direct + commits
            show(f"HTTP sendMessage, {label}", f"+{added:.2f} ms, {added / floor:.2f} times its floor")

        overhead("short", SMALL)
        overhead("4,000 characters", "word " * 800)
        busy = [f"{key_for(rig, f'busy {number}')[0]}/sendMessage" for number in range(8)]
        for clients in (busy[:1], busy):
            show(f"Calls a second, {len(clients)} at a time", f"{in_own_process(calls_per_second, clients):.0f}")
        program = "import bridge\nf = bridge.connect('weighed')\nprint('ready', flush=True)\nlist(f.updates())"
        follower = rig.spawn(sys.executable, "-c", program)
        eventually(lambda: "ready" in rig.output_of(follower))
        show("Python follower", f"{mebibytes(follower.pid):.0f} MiB")

        polls = [hold_poll(key_for(rig, f"idle {number}")[0]) for number in range(HELD_POLLS)]
        eventually(lambda: sum(row["live"] for row in rig.call("listFollowers")) >= HELD_POLLS)
        show(f"Leader, with {HELD_POLLS} new followers holding polls", f"{mebibytes(rig.leader.pid):.0f} MiB")
        overhead(f"short, beside those {HELD_POLLS} polls", SMALL)
        for poll in polls:
            poll.close()


if __name__ == "__main__":
    main()
