"""How fast updates are routed and stored, in batches of 10, as a follower's backlog grows.

python -m tools.bench_intake

First the Profile actor alone, with a full sync for each batch. Then a real leader that polls the sandbox for them.
"""

import time

from actors.leader.profile import PollReceiver
from actors.leader.supervisor import Directory
from bridge.leader.store.bot import BotTable
from bridge.sandbox.rig import eventually
from tools.measuring import key_for, paired_rig, seconds_of, show

BATCH = 10
STRETCH = 10_000
BACKLOG = 100_000


def main():
    with paired_rig() as rig:
        _, thread = key_for(rig, "away")
        template = rig.owner.say(rig.chat, "Please look at the failing test in the payments suite.", thread)
        rig.run("stop").check_returncode()
        rig.sandbox.go_offline()
        directory = Directory(rig.home)
        directory.supervisor.launch()
        directory.reload()
        runtime = directory.runtimes["default"]
        profile, *_ = runtime.addresses()
        receiver = PollReceiver(profile, runtime.wiring.get(BotTable), runtime.running.diagnostics)

        def store(first):
            for start in range(first, first + STRETCH, BATCH):
                ids = range(start + 1000, start + 1000 + BATCH)
                updates = [{"update_id": n, "message": template | {"message_id": n}} for n in ids]
                receiver.store(receiver.offset(), updates)

        rates = [STRETCH / seconds_of(store, first) for first in range(0, BACKLOG + STRETCH, STRETCH)]
        show("Stored a second, with none waiting", f"{rates[0]:.0f}")
        show(f"Stored a second, with {BACKLOG:,} waiting", f"{rates[-1]:.0f} (lowest on the way: {min(rates):.0f})")
        directory.supervisor.close()
        runtime.stop()

        rig.sandbox.go_online()
        rig.start_leader()
        eventually(lambda: rig.bot.updates.is_polled)
        with rig.sandbox.changed:
            for _ in range(2 * STRETCH):
                rig.owner.say(rig.chat, template["text"], thread)
            began = time.perf_counter()
        eventually(lambda: not len(rig.bot.updates), 60)
        rate = 2 * STRETCH / (time.perf_counter() - began)
        show("Polled over HTTP in Telegram's batches of 100, on that backlog", f"{rate:.0f}")
        assert rig.call("listFollowers")[0]["inbox"] == BACKLOG + 3 * STRETCH + 1


if __name__ == "__main__":
    main()
