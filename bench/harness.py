"""Timing and tables for the benchmarks."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
SYSTRAIL = str(BUILD / "systrail")
LOAD = str(BUILD / "bench" / "load")

# Attaching to a tracepoint that was detached a moment ago waits for an RCU grace period.
PAUSE = 0.12

Command = list[str]


@dataclass
class Bench:
    """Where runs happen, how often, and which targets they have missed."""

    folder: Path
    rounds: int
    misses: list[str] = field(default_factory=list)

    def seconds(self, command: Command) -> float:
        """Wall time of one run, in an empty folder."""
        scratch = self.folder / "run"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        os.sync()
        time.sleep(PAUSE)
        with open(self.folder / "log", "w+b") as log:
            start = time.perf_counter()
            status = subprocess.call(command, cwd=scratch, stdout=log, stderr=log)
            elapsed = time.perf_counter() - start
            log.seek(0)
            said = log.read()
        if status or b"events were lost" in said:
            raise RuntimeError(f"{command} failed with {status}: {said[-500:]!r}")
        return elapsed

    def medians(self, commands: dict[str, Command], rounds: int = 0) -> dict[str, float]:
        """Takes turns, so that a slow spell of the machine falls on all alike."""
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(rounds or self.rounds):
            for name, command in commands.items():
                times[name].append(self.seconds(command))
        return {name: statistics.median(each) for name, each in times.items()}

    def judge(self, what: str, value: float, limit: float) -> str:
        if value > limit:
            self.misses.append(f"{what}: {value:.2f}, over {limit}")
        return f"{value:.2f}" + (" (miss)" if value > limit else "")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if abs(seconds) < 0.1 else 0}f} ms"
