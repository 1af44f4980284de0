"""Nothing is lost, or else the loss is counted."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from tracing import IN_GUEST, LOAD, PATIENCE, PYTHON, program, run, wait_until


def four_busy_processes(count):
    each = f"mkdir $n; {LOAD} rw {count // 8} $n &"
    return ["sh", "-c", f"for n in 1 2 3 4; do {each} done; wait; : >done"]


@pytest.mark.native_speed
def test_ten_million_events_wait_for_a_slow_reader(bpf):
    process = bpf.start("-c", *four_busy_processes(10_000_000))
    time.sleep(5)
    count = ["grep", "-cF", "rw.dat' offset: 0, size: 64 -> SUCCESS"]
    assert subprocess.check_output(count, stdin=process.stdout, timeout=PATIENCE) == b"10000000\n"
    assert "lost" not in process.stderr.read()
    usage = os.wait4(process.pid, 0)[2]
    assert usage.ru_maxrss <= 128 * 1024


def test_time_never_goes_backwards(trace):
    events = trace("-c", *four_busy_processes(8_000)).events
    times = [event["time"] for event in events]
    assert times == sorted(times)
    assert sum(event.get("fields", {}).get("size") == 64 for event in events) >= 8_000


WRITER = """
import os, sys
fd = os.open("/dev/null", os.O_WRONLY)
os.write(1, b"ready\\n"); os.read(0, 1)
for _ in range({}): os.write(fd, b"x")
os.write(1, b"done\\n"); os.read(0, 1)
os._exit(0)
"""


def test_losses_are_counted_exactly_and_shown_in_place(bpf):
    process = bpf.start("--buffer", "64K", "-w", bpf.saved, PYTHON, "-Sc", WRITER.format(50_000))
    process.stdout.readline()
    wait_until(lambda: b'"size":6}' in bpf.saved.read_bytes()[-200:])
    early_losses = bpf.saved.read_bytes().count(b"Trace/Lost")
    process.send_signal(signal.SIGSTOP)
    os.write(process.stdin.fileno(), b"x")
    process.stdout.readline()
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: bpf.saved.read_bytes().count(b"Trace/Lost") > early_losses)
    result = bpf.finish(process)
    ready = max(i for i, e in enumerate(result.events) if e.get("fields", {}).get("size") == 6)
    events = result.events[ready + 1 :]
    lost = sum(event["fields"]["count"] for event in events if event["name"] == "Trace/Lost")
    calls = sum(event["name"].startswith("FileIO") for event in events)
    assert lost > 40_000 and calls + lost == 50_000 + 3
    assert [event["name"] for event in events[-3:]] == ["Trace/Lost", "FileIO/Read", "Process/Stop"]
    assert "events were lost" in result.stderr


@pytest.mark.native_speed
def test_a_backlog_at_its_cap_counts_what_it_loses(bpf):
    count = 1_000_000
    options = ["--backlog", "8M", "--buffer", "1M", "-o", "json", "-f", "path = /dev/null"]
    process = bpf.start(*options, PYTHON, "-Sc", WRITER.format(count))
    os.write(process.stdin.fileno(), b"x")
    while process.stderr.readline() != "done\n":
        pass
    process.stdin.close()
    written = lost = 0
    for line in process.stdout:
        written += '"FileIO/Write"' in line
        lost += json.loads(line)["fields"]["count"] if "Trace/Lost" in line else 0
    # The last write, the last read and the exit may be among the lost.
    assert written > 300_000 and 0 < lost and count <= written + lost <= count + 3


def resident_kib(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_a_storm_of_processes(trace):
    count = 1_000 if IN_GUEST else 20_000
    process = trace.start("-c", "--nosummary", "-w", trace.saved, program("crowd"), "storm", count)
    ours = [process.pid, *map(int, run("pgrep", "-P", process.pid, "systrail").stdout.split())]
    levels = []
    for half in range(3):
        process.stdout.readline()
        wait_until(lambda: trace.saved.read_bytes().count(b"Process/Stop") == half * count // 2)
        levels.append(sum(map(resident_kib, ours)))
        os.write(process.stdin.fileno(), b"x")
    result = trace.finish(process)
    assert len(result.named("FileIO/Write", path="/dev/null")) == count
    assert len(result.named("Process/Start")) == len(result.named("Process/Stop")) == count + 1
    assert levels[2] - levels[1] < 1024
