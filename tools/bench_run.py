"""What `threadline run` adds to a call, to a program's start, and to the machine's memory. Pacing is lifted.

python -m tools.bench_run
"""

import json
import statistics
import sys
from functools import partial

import psutil
import requests

from bridge.sandbox.rig import COMMAND, eventually
from tools.measuring import in_own_process, mebibytes, median_ms, paired_rig, seconds_of, show

ROUNDS = 200
SHOW_ENVIRONMENT = "import json, os, signal; print(json.dumps(dict(os.environ)), flush=True); signal.pause()"


def medians(leader_url, environment, method, is_kept_alive):
    """Milliseconds, direct and proxied. The proxy is named outright, so no call leaves loopback."""
    urls = [f"{base}/bot{environment['TELEGRAM_BOT_TOKEN']}" for base in (leader_url, "https://api.telegram.org")]
    with requests.Session() as session:
        session.trust_env, session.verify = False, environment["THREADLINE_RUN_AUTHORITY"]
        session.proxies = {"https": environment["HTTPS_PROXY"]}

        def call(url):
            session.post(f"{url}/{method}", json={"text": "3 tests failed."}).raise_for_status()
            if not is_kept_alive:
                session.close()

        rounds = [[seconds_of(call, url) for url in urls] for _ in range(ROUNDS)]
    return [1000 * statistics.median(column) for column in zip(*rounds[50:], strict=True)]


def main():
    with paired_rig() as rig:
        program = rig.spawn(*COMMAND, "run", "timed", "--", sys.executable, "-c", SHOW_ENVIRONMENT)
        eventually(lambda: rig.output_of(program).endswith("}\n"))
        environment = json.loads(rig.output_of(program))
        port = int(environment["HTTPS_PROXY"].rpartition(":")[2])
        proxy = psutil.Process(next(each.pid for each in psutil.net_connections() if each.laddr.port == port))
        for label, is_kept_alive in (("on an open connection", True), ("with a new connection", False)):
            cpu_before = sum(proxy.cpu_times()[:2])
            direct, proxied = in_own_process(medians, rig.leader.url, environment, "sendMessage", is_kept_alive)
            show(f"sendMessage {label}", f"+{proxied - direct:.2f} ms ({proxied:.2f} against {direct:.2f} direct)")
            show("  the proxy's own CPU", f"{1000 * (sum(proxy.cpu_times()[:2]) - cpu_before) / ROUNDS:.2f} ms")
        show("The proxy's process", f"{mebibytes(proxy.pid):.0f} MiB")
        show("threadline run NAME -- true", f"{median_ms(partial(rig.run, 'run', 'brief', '--', 'true'), 7):.0f} ms")


if __name__ == "__main__":
    main()
