"""What the leader adds to a call, through each interface, and what it and a follower weigh. Pacing is lifted.

python -m tools.bench_proxy
"""

import asyncio
import os
import socket
import statistics
import sys
import time
from urllib.parse import urlsplit

import aiohttp
import requests

import bridge
from bridge.delivery import View, send_view
from bridge.sandbox.rig import eventually
from tools.measuring import in_own_process, key_for, mebibytes, median_ms, paired_rig, seconds_of, show

SMALL = "3 tests failed in the payments suite."
LARGE = "A paragraph with **bold**, `code` and a [link](https://example.org). " * 6 + "\n\n"
HELD_POLLS = 500


def interleaved_medians(urls, params):
    """Milliseconds for each URL. Taking turns gives them the same machine."""
    with requests.Session() as session:
        session.trust_env = False
        rounds = [
            [seconds_of(lambda url=url: session.post(url, json=params).raise_for_status()) for url in urls]
            for _ in range(1500)
        ]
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


def python_medians(home):
    os.environ["THREADLINE_HOME"] = home
    large = View(LARGE * (100_000 // len(LARGE)), "markdown")
    with bridge.connect("python"):
        messages = len(send_view(large).value.message_ids)
        return (
            median_ms(lambda: send_view(View(SMALL)).value.target, 500),
            median_ms(lambda: send_view(large).value.target, 5),
            messages,
        )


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
            direct, proxied = in_own_process(interleaved_medians, urls, params)
            show(
                f"HTTP sendMessage, {label}", f"+{proxied - direct:.2f} ms ({proxied:.2f} against {direct:.2f} direct)"
            )

        overhead("short", SMALL)
        overhead("4,000 characters", "word " * 800)
        busy = [f"{key_for(rig, f'busy {number}')[0]}/sendMessage" for number in range(8)]
        for clients in (busy[:1], busy):
            show(f"Calls a second, {len(clients)} at a time", f"{in_own_process(calls_per_second, clients):.0f}")
        small, large, messages = in_own_process(python_medians, str(rig.home.state))
        show("Python send_view, short", f"{small:.2f} ms")
        show(f"Python send_view, 100 KB of Markdown in {messages} messages", f"{large:.0f} ms")
        for label, text in (("short", SMALL), ("100 KB of Markdown", LARGE * (100_000 // len(LARGE)))):
            taken = median_ms(lambda text=text: rig.run("send", "--markdown", "-", stdin=text).check_returncode(), 15)
            show(f"threadline send, {label}", f"{taken:.0f} ms")
        show("threadline --help", f"{median_ms(lambda: rig.run('--help').check_returncode(), 15):.0f} ms")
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
