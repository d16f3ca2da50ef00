"""Passes 100,000 messages through a leader, half each way, and watches its memory, threads and open files.

python -m tools.soak [MESSAGES]
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import psutil

from tools.measuring import mebibytes, paired_rig, show

FOLLOWERS = 5
LOOKS = 10


def main(messages):
    with paired_rig() as rig, ThreadPoolExecutor(FOLLOWERS) as pool:
        leader = psutil.Process(rig.leader.pid)
        followers = [rig.attach(f"echo {number}") for number in range(FOLLOWERS)]
        inboxes = {follower: follower.updates() for follower in followers}

        def echo(follower):
            thread = follower.target.thread_id
            for number in range(messages // (2 * FOLLOWERS * LOOKS)):
                rig.owner.say(rig.chat, f"ping {number}", thread)
            for number in range(messages // (2 * FOLLOWERS * LOOKS)):
                assert next(inboxes[follower])["message"]["text"] == f"ping {number}"
                follower.call("sendView", text=f"pong {number}")

        for look in range(1, LOOKS + 1):
            list(pool.map(echo, followers))
            figures = f"{mebibytes(leader.pid):.1f} MiB, {leader.num_threads()} threads, {leader.num_fds()} open files"
            show(f"After {messages * look // LOOKS:,} messages", figures)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
