"""Mistakes, exit statuses, users, and the ways in which a trace ends."""

import os

import re
import shutil
import signal
from pathlib import Path

import pytest
from tracing import AS_NOBODY, LOAD, NOBODY, PYTHON, SYSTRAIL, process_state, run, wait_until

SUDO = {**os.environ, "SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid)}


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["--frobnicate", "true"], 2, "unknown option '--frobnicate'; systrail --help"),
        (["-cZ", "true"], 2, "unknown option '-Z'"),
        (["--failed=1", "true"], 2, "--failed takes no value"),
        (["-f"], 2, "-f needs a value: --filter FILTER"),
        (["-f", "pid > 5", "true"], 2, "write 'pid >= 5'"),
        (["--handlers", "file,disk", "true"], 2, "unknown handler 'disk'; choose from process,"),
        (["-o", "xml", "true"], 2, "choose from text, json"),
        (["-w", "out.log", "true"], 2, "end it in one of .txt .json .jsonl"),
        (["-w", "absent/out.txt", "true"], 2, "cannot write 'absent/out.txt': No such file"),
        (["-w", "a.txt", "-w", "./a.txt", "true"], 2, "give each its own file"),
        (["--duration", "soon", "true"], 2, "write one such as 10"),
        (["--buffer", "1K", "true"], 2, "give a size from 64K to 1G"),
        (["--user", "no-such-user", "true"], 2, "there is no user 'no-such-user'"),
        (["--backend", "dtrace", "true"], 2, "choose from auto, bpf, ptrace"),
        (["1", "-c"], 2, "'-c' follows the pid; put options first"),
        (["-s", "true"], 2, "takes no target, filter or handler"),
        (["--", "12345"], 127, "'12345': command not found"),
        (["no-such-\x1bcommand"], 127, "'no-such-\\x1bcommand': command not found"),
        (["./absent"], 127, "no such file"),
        (["/etc/passwd"], 126, "chmod +x"),
        (["/etc"], 126, "Is a directory"),
        (["--", "trace"], 127, "'trace': command not found"),
    ],
)
def test_a_mistake_gets_one_line(folder, arguments, status, message):
    result = run(SYSTRAIL, *arguments, cwd=folder)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not list(folder.iterdir())


def test_a_run_that_cannot_start_keeps_the_old_trace(bpf):
    (bpf.folder / "old.txt").write_text("precious")
    assert bpf.plain("-w", "old.txt", "no-such-command").returncode == 127
    assert (bpf.folder / "old.txt").read_text() == "precious"


def test_a_missing_interpreter(trace):
    (trace.folder / "script").write_text("#!/no/such/shell\n")
    (trace.folder / "script").chmod(0o755)
    assert "its interpreter or loader is missing" in trace("./script", status=127).stderr


def test_missing_privileges(folder):
    result = run(*AS_NOBODY, shutil.copy(SYSTRAIL, folder), "--backend", "bpf", "true")
    assert result.returncode == 125
    assert result.stderr == "systrail: eBPF is not permitted; run systrail with sudo\n"


def test_help_and_manual_name_the_same_options():
    options = set(re.findall(r" (--[a-z-]+)", run(SYSTRAIL, "trace", "--help").stdout))
    manual = (Path(__file__).parents[2] / "docs" / "systrail.1").read_text()
    assert {"-" + name for name in re.findall(r"Fl (-[a-z-]+)", manual)} == options
    assert re.fullmatch(r"systrail \d+\.\d+\.\d+\n", run(SYSTRAIL, "--version").stdout)


def test_exit_statuses(trace):
    trace("sh", "-c", "exit 42", status=42)
    stop = trace("sh", "-c", "kill -KILL $$", status=137).events[-1]
    assert (stop["name"], stop["fields"]["signal"]) == ("Process/Stop", "SIGKILL")


def test_the_command_inherits_nothing_of_ours(trace):
    # Of the signal sets, only the first 32: the C library takes over the next for its threads.
    script = "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/$$/status | grep -oE '.{8}$'; nice"
    assert trace("sh", "-c", script).stdout == run("sh", "-c", script).stdout


def test_untraced_children_are_counted(trace):
    result = trace("sh", "-c", "/bin/true; /bin/true; :")
    assert len({event["pid"] for event in result.events}) == 1
    assert "2 child processes were not traced; -c follows children" in result.stderr


def test_under_sudo_the_command_is_the_users(trace):
    result = trace("sh", "-c", "id -u; id -G; echo $HOME $USER $SUDO_UID", env=SUDO)
    assert result.stdout.split() == [*map(str, NOBODY[2:4]), NOBODY.pw_dir, "nobody"]
    assert "as user nobody (--user root keeps root)" in result.stderr
    assert result.events[0]["fields"]["uid"] == trace.saved.stat().st_uid == NOBODY.pw_uid
    assert trace("--user", "root", "id", "-u", env=SUDO).stdout == "0\n"


def test_under_sudo_a_link_leads_nowhere_new(bpf):
    secret = bpf.folder / "secret"
    secret.write_text("root's")
    (bpf.folder / "out.txt").symlink_to(secret)
    result = bpf.plain("-w", "out.txt", "true", env=SUDO)
    assert result.returncode == 2 and "symbolic link" in result.stderr
    assert (secret.read_text(), secret.stat().st_uid) == ("root's", 0)


def survives(pid, folder):
    """The command below still works, untraced, once it is told to go on."""
    (folder / "go").touch()
    wait_until((folder / "done").exists)
    wait_until(lambda: not process_state(pid))


WAITER = ["sh", "-c", "exec >/dev/null 2>&1; : >up; until [ -e go ]; do sleep 0.05; done; : >done"]


def launched_pid(process):
    return int(re.search(r"\((\d+)\)", process.banner)[1])


def test_duration_leaves_the_command_running(trace):
    result = trace("--duration", "1", *WAITER)
    pid = result.events[0]["pid"]
    assert f"still running: sh ({pid})" in result.stderr
    survives(pid, trace.folder)


def test_descendants_that_outlive_the_target_are_named(trace):
    result = trace("-c", "sh", "-c", '"$@" & until [ -e up ]; do :; done', "sh", *WAITER)
    pid = result.named("Process/Start")[1]["pid"]
    assert f"still running: sh ({pid})" in result.stderr
    survives(pid, trace.folder)


def test_ctrl_c_prints_the_summary(trace):
    process = trace.start(
        "-w", trace.saved, "sh", "-c", "echo; exec sleep 100", start_new_session=True
    )
    process.stdout.readline()
    wait_until(lambda: b'"sleep"' in trace.saved.read_bytes())
    os.killpg(process.pid, signal.SIGINT)
    result = trace.finish(process)
    assert result.status == 130 and "killed by SIGINT" in result.stderr


def our_programs(pid):
    links = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    return {int(found[1]) for text in links if (found := re.search(r"prog_id:\s+(\d+)", text))}


def test_killing_us_leaves_nothing_stopped(trace):
    process = trace.start("-c", "-o", "none", *WAITER)
    wait_until((trace.folder / "up").exists)
    process.kill()
    survives(launched_pid(process), trace.folder)


def test_killing_us_leaves_nothing_loaded(bpf):
    process = bpf.start("cat")
    process.stdout.readline()
    programs = our_programs(process.pid)
    process.kill()
    assert programs
    wait_until(lambda: all(run("bpftool", "prog", "show", "id", n).returncode for n in programs))


def test_a_closed_pipe_ends_the_trace_quietly(trace):
    process = trace.start(*WAITER)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(60) == 0
    survives(launched_pid(process), trace.folder)
    assert "Broken pipe" not in process.stderr.read()


def test_a_full_disk_ends_the_trace_with_a_message(trace):
    (trace.folder / "full.txt").symlink_to("/dev/full")
    result = trace("-w", "full.txt", *WAITER, status=125)
    assert "cannot write 'full.txt': No space left on device" in result.stderr
    survives(result.events[0]["pid"], trace.folder)


def test_a_non_blocking_stream_loses_nothing(bpf):
    script = f"import os; os.set_blocking(1, False); os.execl('{LOAD}', 'x', 'rw', '20000', '.')"
    assert bpf.plain(PYTHON, "-Sc", script).stdout.count("rw.dat' offset: 0, size: 64") == 40_000


def test_an_input_is_not_overwritten(bpf):
    (bpf.folder / "in.txt").write_text("precious")
    result = bpf.plain("-w", "in.txt", "wc", "-c", "./in.txt")
    assert result.returncode == 2 and "'in.txt' is an input too" in result.stderr
    assert (bpf.folder / "in.txt").read_text() == "precious"


def test_an_ignored_sigchld_costs_no_status(trace):
    script = "import signal; exit(7 + (signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN))"
    trace(PYTHON, "-c", script, status=8, before=["env", "--ignore-signal=CHLD"])


def test_a_command_left_running_is_no_success(trace):
    process = trace.start("-o", "none", *WAITER)
    process.terminate()
    assert trace.finish(process).status == 128 + signal.SIGTERM
    survives(launched_pid(process), trace.folder)


def test_a_closed_standard_output():
    result = run("sh", "-c", f"{SYSTRAIL} true >&-")
    assert result.returncode == 125 and "standard output: Bad file descriptor" in result.stderr
