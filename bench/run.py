"""Runs the benchmarks and prints the tables of docs/performance.md. `make bench` starts it."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from pathlib import Path

import live
from harness import Bench

SUITES = {suite.__name__: suite for suite in live.SUITES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SUITES)}")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    # perf and bpftrace need tracefs. `make bench` gives us a mount namespace of our own.
    subprocess.call(["mount", "-t", "tracefs", "nodev", "/sys/kernel/tracing"])
    with tempfile.TemporaryDirectory(prefix="systrail-bench-") as folder:
        bench = Bench(Path(folder), options.rounds)
        for name in options.suites or SUITES:
            SUITES[name](bench)
    print("\nMissed:" if bench.misses else "\nEvery target holds.", *bench.misses, sep="\n  ")


if __name__ == "__main__":
    main()
