"""Containers, and the whole system as a pid namespace of our own sees it."""

import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from tracing import (
    IN_GUEST,
    LOAD,
    OWN_PIDS,
    PATIENCE,
    PYTHON,
    SYSTRAIL,
    program,
    read_events,
    run,
    wait_until,
)

INSIDE = "mount -t tmpfs none /mnt && cd /mnt && echo $$ >inner"


def test_a_target_in_a_container(trace):
    result = trace("-c", *OWN_PIDS, "sh", "-c", INSIDE)
    (event,) = result.named("FileIO/Create", path="/mnt/inner")
    (start,) = [each for each in result.named("Process/Start") if each["pid"] == event["pid"]]
    assert event["pid"] > 1 and start["fields"]["ppid"] == result.events[0]["pid"]


def test_systrail_in_a_container(trace):
    result = trace("sh", "-c", INSIDE + " && cat inner", before=OWN_PIDS)
    (event,) = result.named("FileIO/Create", path="/mnt/inner")
    assert event["pid"] == event["tid"] == int(result.stdout) < 10
    assert result.events[0]["fields"]["ppid"] == 1


def test_both_in_containers(trace):
    result = trace("-c", *OWN_PIDS, "sh", "-c", INSIDE, before=OWN_PIDS)
    assert 2 < result.named("FileIO/Create", path="/mnt/inner")[0]["pid"] < 10


def test_attaching_to_a_container(trace):
    outer = trace.spawn(
        *OWN_PIDS, "sh", "-c", f"{INSIDE} && exec 3>open && echo && read x; echo >&3"
    )
    outer.stdout.readline()
    pid = int(run("pgrep", "-P", outer.pid).stdout)
    tracer = trace.start("-w", trace.saved, pid)
    outer.stdin.close()
    assert [
        event["pid"] for event in trace.finish(tracer).named("FileIO/Write", path="/mnt/open")
    ] == [pid]


def test_paths_are_from_the_programs_own_root(trace):
    shutil.copy(program("files"), trace.folder)
    result = trace("chroot", ".", "/files", "read_and_write")
    assert result.named("Process/Exec")[-1]["path"] == "/files"
    assert len(result.named("FileIO/Write", path="/data")) == 7


def test_pid_reuse(trace):
    result = trace("-c", program("crowd"), "reuse", 40, before=OWN_PIDS)
    lives = [event for event in result.events if event["pid"] == 500]
    names = ("Process/Start", "FileIO/Write", "Process/Exec", "Process/Stop")
    assert [event["pname"] for event in lives if event["name"] in names] == 20 * [
        *["crowd", "crowd", "true", "true"],
        *["crowd", "crowd", "false", "false"],
    ]


def whole_system(bpf, options, script, reader="cat >out"):
    """Runs `script` in a new pid namespace while systrail traces all of that."""
    shell = f"""
        sleep 1000 & old=$!
        ({shlex.join([SYSTRAIL, *options])} 2>said & echo $! >pid; wait) | {reader} &
        until grep -qs tracing said; do sleep 0.05; done
        {script}
        sleep 0.5; kill $(cat pid); wait $!
    """
    return bpf.spawn(*OWN_PIDS, "sh", "-c", shell)


def finished(bpf, process):
    assert process.wait(PATIENCE) == 0, process.stderr.read()
    return (bpf.folder / "said").read_text()


def test_the_whole_system_ends_at_our_namespace(bpf):
    process = whole_system(bpf, ["-o", "json"], "echo; read x; touch inside; kill $old")
    process.stdout.readline()
    run("touch", bpf.folder / "outside")
    process.stdin.close()
    said = finished(bpf, process)
    events = read_events(bpf.folder / "out")
    made = [event for event in events if event["name"] == "FileIO/Create"]
    assert [
        (event["pname"], Path(event["path"]).name) for event in made if "side" in event["path"]
    ] == [("touch", "inside")]
    assert max(event["pid"] for event in events) < 2000 and "lost" not in said
    assert "systrail" not in {event["pname"] for event in events}
    (killed,) = [e for e in events if e["name"] == "Process/Stop" and "signal" in e["fields"]]
    assert (killed["pid"], killed["fields"]["argv"]) == (2, ["sleep", "1000"])


@pytest.mark.parametrize(
    "reader",
    ["cat | grep --line-buffered . | tee log >out", "while read -r x; do /bin/echo x; done >out"],
    ids=["pipeline", "loop"],
)
def test_no_feedback_through_readers(bpf, reader):
    options = ["-f", "pname !~ sleep", "-f", "pname <> grep", "-f", "Write", "-f", "Process/Exec"]
    said = finished(bpf, whole_system(bpf, options, "echo >marker; sleep 1", reader))
    assert 1 <= len((bpf.folder / "out").read_text().splitlines()) < 10
    assert "which carries our output" in said


def test_no_feedback_through_a_terminal(bpf):
    script = f"import pty; pty.spawn({[SYSTRAIL, '--duration', '1.5', '--nosummary']})"
    shown = run(*OWN_PIDS, PYTHON, "-Sc", script, input="").stdout
    assert "leaving out python3 (1)" in shown and len(shown.splitlines()) < 20


@pytest.mark.parametrize("filters", [["pname = LOAD"], ["pname ~ oa", "pid >= 3"], ["pname <= ad"]])
def test_filters_in_the_kernel_catch_a_later_program(bpf, filters):
    """With so small a buffer and no reader, only what the kernel drops can escape being lost."""
    shutil.copy(LOAD, bpf.folder / "noise")
    options = ["--nosummary", "--buffer", "64K", "-o", "json", *(f"-f{each}" for each in filters)]
    script = f"kill -STOP $(cat pid); ./noise rw 5000 .; {LOAD} rw 5 .; kill -CONT $(cat pid)"
    said = finished(bpf, whole_system(bpf, options, script))
    events = read_events(bpf.folder / "out")
    assert "lost" not in said and {event["pname"] for event in events} == {"load"}
    assert sum(event.get("fields", {}).get("size") == 64 for event in events) == 10


def test_the_whole_system_needs_ebpf(ptrace):
    result = ptrace.plain()
    assert result.returncode == 125 and "name a command or a pid" in result.stderr


@pytest.mark.skipif(not IN_GUEST, reason="it watches the whole machine")
def test_statistics(bpf):
    tracer = bpf.start("-s", "-w", bpf.saved)
    run(LOAD, "tcp", 200, ".", cwd=bpf.folder)
    run("cat", "/usr/include/elf.h")  # through the virtual disk, and so its interrupt
    wait_until(lambda: b'"cat"' in bpf.saved.read_bytes())
    run("sleep", 2)
    tracer.send_signal(signal.SIGINT)
    result = bpf.finish(tracer)
    sums = {
        (event["fields"]["kind"], event["fields"]["handler"].split()[0]): event
        for event in result.named("PerfInfo/DPC", "PerfInfo/ISR")
    }
    assert {kind for kind, _ in sums} >= {"irq", "vector", "softirq", "timer", "hrtimer", "work"}
    assert sums["softirq", "NET_RX"]["fields"]["count"] >= 200
    assert sums["irq", "vring_interrupt"]["path"] == "virtio_ring"
    for fields in (event["fields"] for event in sums.values()):
        assert (
            0 < fields["longest_ns"] <= fields["total_ns"] <= fields["longest_ns"] * fields["count"]
        )
    assert not any(event["name"].startswith(("FileIO", "Tcp")) for event in result.events)
    assert re.search(rf"├─ python3 \[{os.getpid()}\]\n(│ )+├─ load \[\d+\] started", result.stderr)
    row = r"'kernel' %s, Total: \d+\.\d{3} ms \(\d+ event\(s\)\), Longest: "
    assert re.search(
        " DPC\n.*" + row % "softirq NET_RX" + ".* ISR\n.*" + row % "vector local_timer",
        result.stderr,
        re.S,
    )


@pytest.mark.skipif(not IN_GUEST, reason="it watches the whole machine")
def test_the_whole_machine(bpf):
    tracer = bpf.start("-w", bpf.saved)
    pid = int(run(*OWN_PIDS, "sh", "-c", "touch nested; echo $$", cwd=bpf.folder).stdout)
    tracer.terminate()
    (event,) = bpf.finish(tracer).named("FileIO/Create", path=f"{bpf.folder}/nested")
    assert pid == 1 and event["pid"] > os.getpid()
