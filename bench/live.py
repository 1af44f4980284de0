"""What live tracing costs, beside other tracers."""

from __future__ import annotations

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import BUILD, LOAD, SYSTRAIL, Bench, Command, ms, row, table

Tracer = Callable[[Command], Command]

# One printf a call, and no paths.
BPFTRACE = """
BEGIN { @traced[(uint64)cpid] = 1; }
tracepoint:sched:sched_process_fork /@traced[(uint64)tid]/ { @traced[(uint64)args->child_pid] = 1; }
tracepoint:raw_syscalls:sys_exit /@traced[(uint64)tid]/
    { printf("%llu %d %d %d\\n", nsecs, tid, args->id, args->ret); }
"""


def prefix(words: str, *first: str) -> Tracer:
    return lambda command: [*first, *words.split(), *command]


PERF_RECORD = "perf record -q -B -N --no-bpf-event -m 8192 -e raw_syscalls:* -o perf.data"
# The calls that systrail's default handlers cover.
STRACE = "strace -f -y -tt -T --seccomp-bpf -e trace=%file,%desc,%net,%process,munmap -o trace.txt"
# Each starts the load once the banner is out.
ATTACHED = f"""mkfifo go; (read -r x <go; exec "$@") &
    {SYSTRAIL} -c -w trace.txt $! 2>&1 | {{ read -r x; echo >go; cat; }}"""
WHOLE_SYSTEM = f"""mkfifo said; {SYSTRAIL} -w trace.txt 2>said & exec <said
    read -r x; "$@"; kill $!; cat; wait"""
OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]
TRACERS: dict[str, Tracer] = {
    "none": prefix(""),
    "text": prefix("-c -w trace.txt --", SYSTRAIL),
    "json": prefix("-c -w trace.json --", SYSTRAIL),
    "attached": prefix("sh", "sh", "-c", ATTACHED),
    "whole system": prefix("sh", *OWN_PIDS, "sh", "-c", WHOLE_SYSTEM),
    "ptrace": prefix("--backend ptrace -c -w trace.txt --", SYSTRAIL),
    "stacks": prefix("--stacks -c -w trace.txt --", SYSTRAIL),
    "perf record": prefix(PERF_RECORD),
    "bpftrace": lambda load: ["bpftrace", "-o", "out", "-e", BPFTRACE, "-c", " ".join(load)],
    "perf trace": prefix("perf trace -o trace.txt --"),
    "strace": prefix(STRACE),
    "strace -k": prefix(STRACE + " -k"),
}
FAST = ["none", "text", "json", "perf record"]
SLOW = ["bpftrace", "perf trace", "strace"]
SCOPES = ["attached", "whole system"]

# The count for each load, and the system calls that one count makes.
LOADS = {
    "rw": (1_000_000, 2),
    "files": (60_000, 6),
    "spawn": (2_000, 1),
    "tcp": (300_000, 2),
    "idle": (2_000_000, 1),
}
START_UP: dict[str, float] = {}


def times(bench: Bench, command: Command, names: list[str], rounds: int = 0) -> dict[str, float]:
    return bench.medians({name: TRACERS[name](command) for name in names}, rounds)


def added(load: dict[str, float], start_up: dict[str, float]) -> dict[str, float]:
    """What each tracer adds to the load, once its own start-up is taken off."""
    own = {name: load[name] - start_up[name] for name in load}
    return {name: own[name] - own["none"] for name in load}


def start_up_times(bench: Bench, names: list[str]) -> dict[str, float]:
    for name in names:
        if name not in START_UP:
            START_UP.update(times(bench, ["/bin/true"], [name], 0 if name not in SLOW else 3))
    return START_UP


def ratios(bench: Bench, what: str, cost: dict[str, float]) -> tuple[str, str]:
    return (
        bench.judge(f"{what}, text to perf record", cost["text"] / cost["perf record"], 0.5),
        bench.judge(f"{what}, JSON to text", cost["json"] / cost["text"], 1.25),
    )


def synthetic_loads(bench: Bench) -> None:
    start_up = start_up_times(bench, FAST + SCOPES)
    table(
        "Time added to each system call (spawn: to each process), in µs",
        *["Load", "systrail", "as JSON", "perf record", "systrail / perf", "JSON / text"],
        *[f"{scope} / perf" for scope in SCOPES],
    )
    for name, (count, calls) in LOADS.items():
        cost = added(times(bench, [LOAD, name, str(count), "."], FAST + SCOPES), start_up)
        row(
            name,
            *[f"{cost[tracer] / count / calls * 1e6:.2f}" for tracer in FAST[1:]],
            *ratios(bench, name, cost),
            *[bench.judge(f"{name}, {s}", cost[s] / cost["perf record"], 0.5) for s in SCOPES],
        )


def slow_tracers(bench: Bench) -> None:
    names = [*SLOW, "ptrace"]
    start_up = start_up_times(bench, ["none", *names])
    table(
        "The same for slower tracers, in µs", "Load", *SLOW, "systrail's ptrace", "ptrace / strace"
    )
    for name, (count, calls) in LOADS.items():
        few = count // {"spawn": 20, "idle": 20}.get(name, 100)
        cost = added(times(bench, [LOAD, name, str(few), "."], ["none", *names], 3), start_up)
        ratio = cost["ptrace"] / cost["strace"]
        row(
            name,
            *[f"{cost[tracer] / few / calls * 1e6:.1f}" for tracer in names],
            # Neither stops for the idle load's calls.
            bench.judge(f"{name}, ptrace", ratio, 0.5) if name != "idle" else "-",
        )


def stacks(bench: Bench) -> None:
    programs = {
        "rw, 10,000 calls": [LOAD, "rw", "5000", "."],
        "tar of the kernel's headers": ["/bin/tar", "cf", "out.tar", "/usr/include/linux"],
        "python3 -mjson.tool": ["/usr/bin/python3", "-mjson.tool", "-h"],
    }
    names = ["none", "stacks", "strace -k"]
    start_up = start_up_times(bench, names)
    table("Time added with stacks", "Program", "systrail --stacks", "strace -k", "Ratio")
    for name, command in programs.items():
        cost = added(times(bench, command, names, 3), start_up)
        ratio = bench.judge(f"{name}, stacks", cost["stacks"] / cost["strace -k"], 0.1)
        row(name, ms(cost["stacks"]), ms(cost["strace -k"]), ratio)


def make_tree(folder: Path) -> Path:
    """A git checkout with a Makefile, made from this machine's headers."""
    tree = folder / "tree"
    if not tree.exists():
        subprocess.check_call(["cp", "-r", "/usr/include", str(tree)])
        (tree / "Makefile").write_text(
            "all: $(addsuffix .sum,$(wildcard linux/*.h))\n%.sum: %\n\t@md5sum $<\n"
        )
        subprocess.check_call("git init -q . && git add .", shell=True, cwd=tree)
    return tree


def real_programs(bench: Bench) -> None:
    tree = str(make_tree(bench.folder))
    programs = {
        "tar of the headers": ["/bin/tar", "cf", "out.tar", *[tree + "/."] * 4],
        "grep -r in them": ["/bin/grep", "-rc", "size_t", *[tree] * 6],
        "make -j2, a process a file": ["/usr/bin/make", "-sj2", "-C", tree],
    }
    start_up = start_up_times(bench, FAST)
    table(
        "Time added to real programs",
        *[
            "Program",
            "Alone",
            "systrail",
            "as JSON",
            "perf record",
            "systrail / perf",
            "JSON / text",
        ],
    )
    for name, command in programs.items():
        measured = times(bench, command, FAST)
        fast = added(measured, start_up)

        row(
            *[name, ms(measured["none"]), *[ms(fast[tracer]) for tracer in FAST[1:]]],
            *ratios(bench, name, fast),
        )


def short_programs(bench: Bench) -> None:
    tree = str(make_tree(bench.folder))
    programs = {
        "true": ["/bin/true"],
        "python3 -mjson.tool": ["/usr/bin/python3", "-mjson.tool", "-h"],
        "git diff": ["/usr/bin/git", "-C", tree, "diff"],
    }
    names = ["none", "text", "perf record", *SLOW, "ptrace"]
    table(
        "Whole time for short programs, start-up included",
        *[
            "Program",
            "Alone",
            "systrail",
            "perf record",
            *SLOW,
            "systrail's ptrace",
            "systrail / perf",
        ],
    )
    for name, command in programs.items():
        whole = times(bench, command, names, 3)
        ratio = bench.judge(name, whole["text"] / whole["perf record"], 0.5)
        row(name, *[ms(whole[tracer]) for tracer in names], ratio)


@contextlib.contextmanager
def running(command: Command) -> Iterator[None]:
    """Keeps a command going that says when it is ready and ends with its input."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdout and process.stdout.readline()
        yield


def bystander(bench: Bench) -> None:
    count = 5_000_000
    waiting = ["sh", "-c", "echo ready; read -r line"]
    watchers = {
        "none": waiting,
        "empty": [str(BUILD / "bench" / "empty")],
        "systrail": [SYSTRAIL, "-o", "none", *waiting],
    }
    best = dict.fromkeys(watchers, float("inf"))
    for _ in range(bench.rounds):
        for name, watcher in watchers.items():
            with running(watcher):
                best[name] = min(best[name], bench.seconds([LOAD, "idle", str(count), "."]))
    empty, ours = ((best[name] - best["none"]) / count * 1e9 for name in ("empty", "systrail"))
    table("Time added to each call of an untraced process", "systrail", "Empty programs", "Ratio")
    row(f"{ours:.0f} ns", f"{empty:.0f} ns", bench.judge("untraced process", ours / empty, 1.15))


def peak_mib(command: Command, folder: Path) -> float:
    """The kernel maps each ring twice, so this counts the rings twice."""
    time.sleep(0.2)
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    return float(os.wait4(process.pid, 0)[2].ru_maxrss) / 1024


def memory(bench: Bench) -> None:
    table("Peak resident memory with --nosummary, in MiB", "Load", "Usual", "Ten times as long")
    for name, count in {"rw": 500_000, "files": 20_000, "spawn": 1_000}.items():
        command = [SYSTRAIL, "-c", "--nosummary", "-w", "trace.txt", LOAD, name]
        peaks = [peak_mib([*command, str(n), "."], bench.folder) for n in (count, 10 * count)]
        row(name, *[bench.judge(f"memory, {name}", peak, 128) for peak in peaks])
    (bench.folder / "trace.txt").unlink()


SUITES = [synthetic_loads, slow_tracers, real_programs, stacks, short_programs, bystander, memory]
