"""Times `threadline usage` as a whole command, beside a bare `json.loads` pass, ccusage and codeburn.

    python -m tools.bench_usage [--only claude|ledgers] [--codeburn] [--seed N]

Needs Linux, npm and `unshare`. Every timed command runs with no network and a scratch home. Figures are medians, and
memory is the peak of all of a command's processes together. Exits 1 if a target is missed or a total is wrong.
"""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tools.make_logs import CLAUDE_MODELS, LEDGER_MODELS, make_claude_logs, make_ledgers

LINES, CLAUDE_CALLS, LISTED_MODELS, RUNS = 1_000_000, 110_000, 7500, 5
CCUSAGE = f"@ccusage/ccusage-linux-{'arm64' if platform.machine() == 'aarch64' else 'x64'}"
PEERS = (f"{CCUSAGE}@20.0.24", "codeburn@0.9.15")
THREADLINE = (sys.executable, "-m", "bridge", "usage")
OFFLINE = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
BARE_PASS = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("*/logs/*.jsonl"):
    for line in path.open():
        try: json.loads(line)
        except ValueError: pass
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    output: str


class Bench:
    def __init__(self, scratch):
        self.scratch, self.missed = scratch, []
        self.home = scratch / "home"
        self.home.mkdir()
        write_price_list(scratch / "prices.json")

    def start(self, command, variables, **options):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": self.home,
            "THREADLINE_HOME": self.home / "threadline",
            "CODEBURN_PRICING_SNAPSHOT_ONLY": "1",
            "CODEBURN_FX_NO_FETCH": "1",
        }
        return subprocess.Popen([*OFFLINE, *command], env=environment | variables, cwd=self.home, text=True, **options)

    def forget(self):
        """Every tool's cache goes, and so does the saved price list."""
        shutil.rmtree(self.home)
        (self.home / "threadline").mkdir(parents=True)
        (self.home / "threadline/config.toml").write_text(f'[prices]\nurl = "{self.scratch}/prices.json"\n')

    def once(self, command, variables):
        began, before = time.perf_counter(), os.times()
        process = self.start(command, variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        seconds, after = time.perf_counter() - began, os.times()
        if process.returncode:
            sys.exit(f"{command[0]} failed: {errors}")
        return Run(seconds, sum(after[2:4]) - sum(before[2:4]), output)

    def race(self, variables, contestants, runs=RUNS):
        """Takes turns, so that a busy moment slows all alike. Each is a label, a command and what to do before it."""
        results = [[] for _ in contestants]
        for _ in range(runs):
            for (_, command, prepare), result in zip(contestants, results, strict=True):
                if prepare:
                    prepare()
                result.append(self.once(command, variables))
        medians = []
        for (label, *_), result in zip(contestants, results, strict=True):
            seconds, cpu_seconds, outputs = zip(*result, strict=True)
            medians.append(run := Run(statistics.median(seconds), statistics.median(cpu_seconds), outputs[0]))
            print(f"  {label:<48} {run.seconds:7.2f} s {run.cpu_seconds:7.2f} s of CPU", flush=True)
        return medians

    def mebibytes(self, label, command, variables):
        """In a first run of its own, since looking takes CPU time. Pages that workers share are counted once."""
        self.forget()
        process, peak = self.start(command, variables, stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_full_info().pss for each in (parent, *parent.children(True))))
            time.sleep(0.02)
        print(f"  {label:<48} {peak / 2**20:7.0f} MiB", flush=True)
        return peak / 2**20

    def check(self, what, figure, limit):
        print(f"  {'ok' if figure <= limit else 'MISSED':<6} {what}: {figure:.3g} (at most {limit})", flush=True)
        self.missed += [what] * (figure > limit)

    def check_totals(self, what, run, expected):
        report = json.loads(run.output)
        figures = report["totals"] | {"skipped_lines": report["skipped_lines"]}
        self.check(f"totals that differ from {what}", sum(figures[key] != expected[key] for key in expected), 0)


def write_price_list(path):
    """As large as LiteLLM's, which every first run has to read."""
    rates = {"input_cost_per_token": 3e-6, "output_cost_per_token": 15e-6, "cache_read_input_token_cost": 3e-7}
    rates |= {"cache_creation_input_token_cost": 3.75e-6, "cache_creation_input_token_cost_above_1hr": 6e-6}
    banded = rates | {f"{key}_above_200k_tokens": 2 * rate for key, rate in rates.items()}
    facts = {f"supports_feature_{number}": True for number in range(14)}
    filler = {f"model-{number}": facts | (rates if number % 3 else {}) for number in range(LISTED_MODELS)}
    path.write_text(json.dumps(filler | dict.fromkeys(LEDGER_MODELS + CLAUDE_MODELS, banded), indent=4))


def ledgers(bench, seed):
    home, runs, peaks = bench.scratch / "ledgers", [], []
    variables, as_json = {"LINGTAI_HOME": home}, (*THREADLINE, "--json")

    def append():
        with (home / "agent00/logs/token_ledger.jsonl").open("a") as ledger:
            ledger.write('{"ts": "2026-09-02T00:00:00Z", "input": 1000, "output": 50, "model": "gpt-6.2-sol"}\n')

    for lines, repeats in ((LINES, RUNS), (10 * LINES, 1)):
        print(f"LingTai ledgers, {lines:,} lines")
        expected = make_ledgers(home, lines, seed)
        contestants = [
            ("first run", as_json, bench.forget),
            ("again, as a table", THREADLINE, None),
            ("again, by day", (*THREADLINE, "--by", "day"), None),
            ("after one appended line", THREADLINE, append),
        ]
        if lines == LINES:
            contestants.append(("a bare json.loads pass", (sys.executable, "-c", BARE_PASS, home), None))
        runs.append(bench.race(variables, contestants, repeats))
        peaks.append(bench.mebibytes("first run", as_json, variables))
        bench.check_totals("the generator's", runs[-1][0], expected)
        shutil.rmtree(home)
    first, *later, bare = runs[0]
    print("Ledger targets")
    bench.check("first run, in seconds", first.seconds, 2.7)
    bench.check("first run, in bare passes", first.seconds / bare.seconds, 1.5)
    bench.check("first run, in MiB", peaks[0], 120)
    bench.check("slowest later run, in seconds", max(run.seconds for run in later), 0.3)
    bench.check("ten times the lines, in times the time", runs[1][0].seconds / first.seconds, 10)
    bench.check("ten times the lines, in times the memory", peaks[1] / peaks[0], 1.1)


def claude_logs(bench, seed, with_codeburn):
    packages = PEERS if with_codeburn else PEERS[:1]
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", bench.scratch, *packages], check=True)
    home, modules = bench.scratch / "claude", bench.scratch / "node_modules"
    expected, variables = make_claude_logs(home, CLAUDE_CALLS, seed), {"CLAUDE_CONFIG_DIR": home}
    print(f"Claude Code logs, {sum(path.stat().st_size for path in home.rglob('*.jsonl')) / 1e6:.0f} MB")
    (binary := modules / CCUSAGE / "bin/ccusage").chmod(0o755)
    ccusage, ours = (binary, "claude", "daily", "--offline", "--json"), (*THREADLINE, "--by", "day", "--json")
    first, later, peer = bench.race(
        variables, [("first run", ours, bench.forget), ("again", ours, None), ("ccusage", ccusage, None)]
    )
    bench.mebibytes("first run", ours, variables)
    bench.mebibytes("ccusage", ccusage, variables)
    bench.check_totals("the generator's", first, expected)
    theirs = json.loads(peer.output)["totals"]
    names = {"fresh_input": "input", "cache_read": "cacheRead", "cache_write": "cacheCreation", "output": "output"}
    bench.check_totals("ccusage's", first, {key: theirs[f"{name}Tokens"] for key, name in names.items()})
    bench.check("first run, in times ccusage's time", first.seconds / peer.seconds, 1.5)
    bench.check("later run, in times ccusage's time", later.seconds / peer.seconds, 0.5)
    if with_codeburn:
        codeburn = ("node", modules / "codeburn/dist/cli.js", "report", "--provider", "claude", "--format", "json")
        codeburn += ("--from", "2026-01-01", "--to", "2026-12-31")
        peer, _ = bench.race(variables, [("codeburn", codeburn, bench.forget), ("codeburn again", codeburn, None)], 1)
        bench.mebibytes("codeburn", codeburn, variables)
        theirs, names["cache_write"] = json.loads(peer.output)["overview"]["tokens"], "cacheWrite"
        bench.check_totals("codeburn's", first, {key: theirs[name] for key, name in names.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=("claude", "ledgers"), help="time one kind of log")
    parser.add_argument("--codeburn", action="store_true", help="also run codeburn, which is slow and needs Node 22")
    parser.add_argument("--seed", type=int, default=1, help="for other logs of the same size")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        if options.only != "ledgers":
            claude_logs(bench, options.seed, options.codeburn)
        if options.only != "claude":
            ledgers(bench, options.seed)
    sys.exit(f"Missed: {'; '.join(bench.missed)}" if bench.missed else 0)


if __name__ == "__main__":
    main()
