"""What one report costs the leader in CPU, with one capped name and with 200 that have each spent for a month.

python -m tools.bench_budgets
"""

import sys
import time

import psutil

from bridge.cards.events import Call
from tools.measuring import paired_rig, show

REPORTS = 1000
TARGET_MS = 5.0
CAPS = {"daily": 1e5, "monthly": 1e6}


def cpu_ms_per_report(count):
    names = [f"agent-{number}" for number in range(count)]
    with paired_rig(budget=CAPS | {"followers": dict.fromkeys(names, CAPS)}) as rig:
        month = [Call(dollars=0.01, at=time.time() - days * 86_400) for days in range(31)]
        for name in names:
            with rig.attach(name) as follower:
                follower.report(month)
        follower, leader = rig.attach(names[0]), psutil.Process(rig.leader.pid)
        while rig.call("getStatus")["outbox"]:
            time.sleep(0.1)
        before = sum(leader.cpu_times()[:2])
        for _ in range(REPORTS):
            follower.report([Call(dollars=0.01)])
        spent = sum(leader.cpu_times()[:2]) - before
        assert len(rig.call("setBudget")["caps"]) == 2 * count + 2
        return 1000 * spent / REPORTS


def main():
    alone, among_many = map(cpu_ms_per_report, (1, 200))
    show("The leader's CPU for one report, with one capped name", f"{alone:.1f} ms")
    show(f"With 200 (target {TARGET_MS:g} ms)", f"{among_many:.1f} ms, {among_many / alone:.1f} times that")
    return among_many >= TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
