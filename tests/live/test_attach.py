"""Running processes."""

import os
import platform
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest
from tracing import AS_NOBODY, LOAD, PYTHON, SYSTRAIL, process_state, program, run, wait_until


def python(trace, script, **options):
    """Starts a script that prints a line once it is ready."""
    process = trace.spawn(PYTHON, "-Suc", script, **options)
    process.first_line = process.stdout.readline().strip()
    return process


def go(process):
    os.write(process.stdin.fileno(), b"\n")


def interrupt(trace, tracer):
    tracer.send_signal(signal.SIGINT)
    return trace.finish(tracer)


def test_earlier_files_and_sockets_have_their_names(trace):
    target = python(
        trace,
        """
import os, socket
file = os.open("early", os.O_WRONLY | os.O_CREAT)
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
print("127.0.0.1:%d -> 127.0.0.1:%d" % (client.getsockname()[1], server.getsockname()[1]))
os.read(0, 1); os.write(file, b"abc"); client.send(b"de"); os._exit(5)
""",
    )
    tracer = trace.start("-w", trace.saved, target.pid)
    go(target)
    result = trace.finish(tracer)
    events = [event for event in result.events if event.get("result") != "EINTR"]
    assert [(event["name"], event.get("path", "")[:200].split(":[")[0]) for event in events] == [
        ("FileIO/Read", "pipe"),
        ("FileIO/Write", f"{trace.folder}/early"),
        ("TcpIp/Send", target.first_line),
        ("Process/Stop", ""),
    ]
    assert {(event["pid"], event["pname"]) for event in events} == {(target.pid, "python3")}
    assert events[-1]["fields"]["argv"][:2] == [PYTHON, "-Suc"]
    assert (result.status, target.wait()) == (0, 5)


FAMILY = """
(sh -c ': >waiting; read -r line <fifo; : >by-grandchild'; :) &
echo ready; read -r line; /bin/touch by-new-child; echo >fifo; wait
"""


@pytest.mark.parametrize("follow", [True, False])
def test_descendants_present_and_future(trace, follow):
    os.mkfifo(trace.folder / "fifo")
    target = trace.spawn("sh", "-c", FAMILY)
    wait_until((trace.folder / "waiting").exists)
    tracer = trace.start("-w", trace.saved, *["-c"] * follow, target.pid)
    run("touch", trace.folder / "by-stranger")
    go(target)
    result = trace.finish(tracer)
    made = {Path(event["path"]).name for event in result.named("FileIO/Create")} - {"fifo"}
    assert made == ({"by-grandchild", "by-new-child"} if follow else set())
    assert ("│ │ ├─ sh" in result.stderr) == follow
    assert ("1 child process was not traced" in result.stderr) != follow


HANGS = """
import os, select, socket, subprocess, sys, threading, time
client = socket.create_connection(("127.0.0.1", {port}))
child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
lock = threading.Lock(); lock.acquire()
poll = select.poll(); poll.register(client, select.POLLIN)
os.mkfifo("fifo")
for work in (poll.poll, child.wait, lock.acquire, lock.acquire, lambda: open("fifo"),
             lambda: select.select([0], [], [], 1000), lambda: time.sleep(1000)):
    threading.Thread(target=work, daemon=True).start()
print(client.getsockname()[1], child.pid)
print(os.read(client.fileno(), 9)); os._exit(0)
"""


def all_asleep(pid):
    return all(process_state(tid.name) == "S" for tid in Path(f"/proc/{pid}/task").iterdir())


def test_ctrl_c_shows_the_hang_and_harms_nothing(trace):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        target = python(trace, HANGS.format(port=port))
        local, child = target.first_line.split()
        wait_until(lambda: all_asleep(target.pid))
        tracer = trace.start("-o", "none", target.pid)
        wait_until(lambda: all_asleep(target.pid))
        said = interrupt(trace, tracer).stderr
        connection = f"127.0.0.1:{local} -> 127.0.0.1:{port}"
        for call in [
            f"read on {connection}, and since before the trace",
            f"p?poll on {connection},",
            f"wait4 for process {child},",
            r"futex on 0x\w+, .* \(with 1 more threads\)",
            f"openat on {trace.folder}/fifo,",
            r"pselect6 on pipe:\[\d+\],",
            "clock_nanosleep,",
        ]:
            assert re.search(
                rf"python3 \({target.pid}\.\d+\) waiting [\d.]+ s in {call}", said
            ), said
        server.accept()[0].send(b"alive")
    assert (target.stdout.readline(), target.wait()) == ("b'alive'\n", 0)


def test_a_wait_that_began_in_the_trace_is_timed(trace):
    result = trace("--duration", "3", "sh", "-c", "exec >/dev/null 2>&1; mkfifo f; read x <f")
    os.close(os.open(trace.folder / "f", os.O_WRONLY))
    seconds = re.search(rf"waiting ([\d.]+) s in openat on {trace.folder}/f\n", result.stderr)
    assert 0.5 < float(seconds[1]) < 4


def test_killing_us_leaves_the_target_running(trace):
    target = python(trace, "import sys; print(); print(sys.stdin.readline() + 'alive')")
    trace.start("-o", "none", target.pid).kill()
    wait_until(lambda: "TracerPid:\t0" in Path(f"/proc/{target.pid}/status").read_text())
    assert target.communicate("\n")[0] == "\nalive\n"


def test_a_stopped_process_stays_stopped(trace):
    target = trace.spawn("cat")
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: process_state(target.pid) == "T")
    assert f"cat ({target.pid}) is stopped" in trace("--duration", "1", target.pid).stderr
    wait_until(lambda: process_state(target.pid) == "T")
    target.send_signal(signal.SIGCONT)
    assert target.communicate("alive")[0] == "alive"


def test_a_thousand_threads(trace):
    target = trace.spawn(program("crowd"), "threads", 1000)
    target.stdout.readline()
    tracer = trace.start("-w", trace.saved, target.pid)
    go(target)
    result = trace.finish(tracer)
    writers = [event["tid"] for event in result.named("FileIO/Write", path="/dev/null")]
    assert len(writers) == len(set(writers)) == 1000
    assert sorted(event["tid"] for event in result.named("Thread/Stop")) == sorted(writers)
    assert len(result.named("Process/Stop")) == 1


def refusal(result):
    assert result.returncode == 125
    return result.stderr.splitlines()[-1]


def test_a_pid_that_does_not_exist(trace):
    assert "there is no process 2000000000; find its pid" in refusal(trace.plain(2_000_000_000))


def test_a_process_that_has_ended(trace):
    zombie = trace.spawn("true")
    wait_until(lambda: not process_state(zombie.pid))
    assert "has already ended" in refusal(trace.plain(zombie.pid))


def test_a_process_of_another_user(ptrace):
    target = ptrace.spawn("cat")
    result = run(*AS_NOBODY, shutil.copy(SYSTRAIL, ptrace.folder), target.pid)
    assert refusal(result).endswith("belongs to another user (root); run systrail with sudo")


def test_a_process_that_is_being_debugged(ptrace):
    debugger = ptrace.spawn("strace", "-o", "/dev/null", "sh", "-c", "echo $$; read x")
    message = refusal(ptrace.plain(int(debugger.stdout.readline())))
    assert f"already being debugged by strace ({debugger.pid}); detach that" in message


ENDLESS_EPOLL = """
import ctypes, os, select
poll = select.epoll(); poll.register(0, select.EPOLLIN)
print()
os._exit(ctypes.CDLL(None).epoll_wait(poll.fileno(), ctypes.create_string_buffer(16), 1, -1) + 1)
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there can ptrace restart it")
def test_neither_attaching_nor_an_ignored_signal_interrupts_a_wait(trace):
    target = python(trace, ENDLESS_EPOLL)
    wait_until(lambda: all_asleep(target.pid))
    tracer = trace.start("-w", trace.saved, target.pid)
    wait_until(lambda: all_asleep(target.pid))
    target.send_signal(signal.SIGWINCH)
    wait_until(lambda: b"SIGWINCH" in trace.saved.read_bytes())
    go(target)
    assert (trace.finish(tracer).status, target.wait()) == (0, 2)


def test_a_descendant_that_is_orphaned_before_its_first_call(trace):
    os.mkfifo(trace.folder / "fifo")
    script = "sh -c '(: >up; read x <fifo; : >by-orphan) & echo $$; wait'; echo; read x"
    target = trace.spawn("sh", "-c", script)
    middle = int(target.stdout.readline())
    wait_until((trace.folder / "up").exists)
    tracer = trace.start("-c", "-w", trace.saved, target.pid)
    os.kill(middle, signal.SIGKILL)
    target.stdout.readline()
    (trace.folder / "fifo").write_text("\n")
    wait_until(lambda: b'/by-orphan"' in trace.saved.read_bytes())
    assert interrupt(trace, tracer).named("FileIO/Create", path=f"{trace.folder}/by-orphan")


@pytest.mark.native_speed
def test_joining_and_leaving_a_busy_process_loses_nothing(trace):
    target = trace.spawn(LOAD, "rw", 10**9, ".")
    result = trace.plain("--duration", "0.3", "-o", "none", target.pid)
    assert "rw.dat' Total" in result.stderr and "lost" not in result.stderr
    assert target.poll() is None
