"""The back end that needs no root, and how programs behave under either."""

import os
import re
import shutil
import signal

from tracing import AS_NOBODY, PYTHON, SYSTRAIL, process_state, program, run, wait_until


def test_it_is_picked_when_ebpf_is_refused(folder):
    result = run(*AS_NOBODY, shutil.copy(SYSTRAIL, folder), "-c", "sh", "-c", "cat /etc/passwd")
    assert result.returncode == 0
    assert result.stderr.startswith("systrail: using ptrace, which is slower, because eBPF is not")
    assert re.search(r" cat .* FileIO/Read '/etc/passwd' offset: 0", result.stdout)


def test_a_container_that_lends_no_sockets(ptrace):
    for scenario in ("udp", "connects"):
        result = ptrace(program("sockets"), scenario, before=[program("confine")])
        events = result.named("UdpIp/Send", "TcpIp/Send", "TcpIp/Connect")
        expected = [line.split("|") for line in result.stdout.splitlines()]
        assert [
            (event["name"], event["path"].split()[-1], event["result"]) for event in events
        ] == [
            (name, path.split()[-1], outcome)
            for name, path, outcome, _ in expected
            if name.endswith(("Send", "Connect"))
        ]


def test_a_setuid_program_is_warned_about(folder):
    os.chmod(shutil.copy("/usr/bin/id", folder), 0o4755)
    result = run(
        *AS_NOBODY, shutil.copy(SYSTRAIL, folder), "-o", "none", "sh", "-c", f"{folder}/id -un; :"
    )
    assert result.stdout == "nobody\n"
    assert "'id' is setuid, but under ptrace it runs without that privilege" in result.stderr


def test_io_uring_is_warned_about(ptrace):
    assert ptrace(program("uring"), "files").stderr.count("uses io_uring") == 1


def test_killing_the_keeper_kills_the_command(ptrace):
    result = ptrace("--duration", "0.5", "sh", "-c", "exec sleep 100 >/dev/null 2>&1")
    keeper = int(re.search(r"systrail-keeper \((\d+)\) stays", result.stderr)[1])
    assert process_state(result.events[0]["pid"])
    os.kill(keeper, signal.SIGKILL)
    wait_until(lambda: not process_state(result.events[0]["pid"]))


def test_the_keeper_goes_with_the_command(ptrace):
    script = "exec >/dev/null 2>&1; until [ -e go ]; do sleep 0.05; done"
    result = ptrace("--duration", "0.5", "sh", "-c", script)
    (ptrace.folder / "go").touch()
    wait_until(lambda: not process_state(re.search(r"keeper \((\d+)\)", result.stderr)[1]))


JOB_CONTROL = """
import os, signal, time
child = os.fork()
if not child:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(9))
    os.kill(os.getpid(), signal.SIGSTOP)
    open("resumed", "w")
    while True: time.sleep(0.01)  # Python can miss a signal that comes just before one long sleep
print(os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]))
time.sleep(0.3); print(os.path.exists("resumed"))
os.kill(child, signal.SIGCONT)
print(os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]))
while not os.path.exists("resumed"): time.sleep(0.01)
os.kill(child, signal.SIGTERM)
print(os.WEXITSTATUS(os.waitpid(child, 0)[1]))
"""


def test_job_control_and_signals_are_as_without_us(trace):
    for follow in (["-c"], []):
        assert (
            trace(*follow, PYTHON, "-Sc", JOB_CONTROL).stdout.split() == "19 False True 9".split()
        )
        os.unlink(trace.folder / "resumed")


def test_a_first_thread_that_ends_early(trace):
    script = """
import ctypes, os, threading, time
threading.Thread(target=lambda: (time.sleep(0.3), open("late", "w"), os._exit(4))).start()
ctypes.CDLL(None).pthread_exit(None)
"""
    result = trace(PYTHON, "-Sc", script, status=4)
    assert result.named("FileIO/Create", path=f"{trace.folder}/late")
    assert [event["name"] for event in result.events[-2:]] == ["Thread/Stop", "Process/Stop"]
    assert result.events[-1]["fields"]["exit_code"] == 4


AFFINITY = """
import os, threading, time
def busy():
    for _ in range(300): os.access("/", os.F_OK)
busy(); print(os.sched_getaffinity(0))
busy(); thread = threading.Thread(target=lambda: print(os.sched_getaffinity(0))); thread.start()
thread.join(); busy(); os.system("nproc")
busy(); time.sleep(0.5); print([x for x in open("/proc/self/status") if "Cpus_allowed:" in x])
"""


def test_a_busy_thread_keeps_its_processors_as_far_as_it_can_tell(ptrace):
    assert ptrace(PYTHON, "-Suc", AFFINITY).stdout == run(PYTHON, "-Suc", AFFINITY).stdout
