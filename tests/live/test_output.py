"""Lines, JSON, filters, saved files and the summary."""

import datetime
import json
import os
import pty
import re
import socket
import stat
import subprocess

import pytest
from tracing import LOAD, PYTHON, SYSTRAIL, program, read_events, run, section

HOSTILE = b'a\nb\x1b[31m\xff\xc2\x9b\xe2\x80\xae"\\\xc3\xa9'


def test_a_line_and_its_json(trace):
    (trace.folder / "note").write_text("x" * 158)
    before = datetime.datetime.now(datetime.timezone.utc)
    result = trace("-o", "text", "dd", "if=note", "of=/dev/null", env={"TZ": "UTC-05:30"})
    event = result.named("FileIO/Read", path=f"{trace.folder}/note")[0]
    assert list(event) == "time pid tid pname name level path result duration_ns fields".split()
    assert event["fields"] == {"syscall": "read", "offset": 0, "size": 158}
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{9}Z", event["time"])
    when = datetime.datetime.fromisoformat(event["time"][:26] + "+00:00")
    assert before <= when <= datetime.datetime.now(datetime.timezone.utc)
    local = (when + datetime.timedelta(hours=5.5)).strftime("%H:%M:%S.%f")[:-2]
    line = "{} dd ({pid}.{tid}) FileIO/Read '{path}' offset: 0, size: 158 -> SUCCESS"
    assert line.format(local, **event) in result.stdout.splitlines()
    assert len(result.stdout.splitlines()) == len(result.events)


def test_a_command_is_seen_from_its_first_exec(trace):
    script = trace.folder / "a-script-with-a-long-name"
    script.write_text("#!/bin/sh\nexit 7\n")
    script.chmod(0o755)
    start, executed, *images, stop = trace(
        "--handlers", "image", "./" + script.name, status=7
    ).events
    assert (start["name"], start["pname"]) == ("Process/Start", script.name)
    assert executed["path"] == str(script)
    assert executed["fields"]["argv"] == ["/bin/sh", "./" + script.name]
    assert images[0]["path"] == os.path.realpath("/bin/sh") and "/ld-" in images[1]["path"]
    assert (stop["name"], stop["fields"]["exit_code"], stop["level"]) == ("Process/Stop", 7, 3)


def test_command_lines_are_whole(trace):
    arguments = ["x" * 100_000, "", *map(str, range(20_000))]
    result = trace("--handlers", "process", "env", "PATH=/nowhere:/bin", "true", *arguments)
    first, failed, second = result.named("Process/Exec")
    assert first["fields"]["argv"][3:] == arguments
    assert failed["result"] == "ENOENT"
    assert failed["fields"]["argv"] == second["fields"]["argv"] == ["true", *arguments]


def test_hostile_names_stay_text(trace):
    result = trace("-o", "text", "touch", HOSTILE)
    event = result.named("FileIO/Create")[0]
    assert bytes.fromhex(event["path_hex"]) == os.fsencode(trace.folder) + b"/" + HOSTILE
    assert event["fields"]["given"] == HOSTILE.decode(errors="replace")
    assert result.events[0]["fields"]["argv_hex"] == [b"touch".hex(), HOSTILE.hex()]
    assert "/a\\nb\\x1b[31m\\xff\\u009b\\u202e\"\\é' " in result.stdout
    for text in (result.stdout, result.stderr, trace.saved.read_text()):
        assert text.replace("\n", "").isprintable()


def test_hostile_names_stay_text_in_the_summary(bpf):
    os.symlink("/bin/sh", os.fsencode(bpf.folder) + b"/" + HOSTILE)
    result = bpf(b"./" + HOSTILE, "-c", 'echo >"$0.1"; test -e "$0.2"; true')
    assert result.stderr.count("\\x1b[31m") == 4  # the banner, the tree, the file, the miss
    assert result.stderr.replace("\n", "").isprintable()


def test_json_on_standard_output_is_alone_there(trace):
    result = trace.plain("-o", "json", "--with-host", "echo", "hello")
    assert {json.loads(line)["host"] for line in result.stdout.splitlines()} == {
        socket.gethostname()
    }
    assert "\nhello\n" in result.stderr


@pytest.mark.parametrize("environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(environment, coloured):
    ours, theirs = pty.openpty()
    command = [SYSTRAIL, "--handlers", "process", "true"]
    subprocess.run(command, stdout=theirs, stderr=subprocess.DEVNULL, env=environment, check=True)
    shown = os.read(ours, 65536)
    assert b"Process/Stop" in shown and (b"\x1b[" in shown) == coloured


def test_filters_choose_events_but_not_the_summary(bpf):
    filters = ["-f", "path <= RW.DAT", "--filter=eventname = fileio/write", "-f", "Delete"]
    result = bpf(*filters, LOAD, "rw", 3, ".")
    assert [event["name"] for event in result.events] == ["FileIO/Write"] * 3 + ["FileIO/Delete"]
    assert (
        "filters: (name = 'fileio/write' or name ~ 'Delete') and path <= 'RW.DAT'" in result.stderr
    )
    assert "/rw.dat' Total: 384 B, Writes: 192 B, Reads: 192 B" in result.stderr


def test_failed(bpf):
    events = bpf("--failed", "cat", "absent", status=1).events
    assert {event["level"] for event in events} == {3}
    assert f"{bpf.folder}/absent" in [event.get("path") for event in events]


@pytest.mark.parametrize(
    "handlers, kinds",
    [("process", ""), ("rpc", ""), ("TCP", "TcpIp"), ("image,udp", "Image"), ("file", "FileIO")],
)
def test_handlers(trace, handlers, kinds):
    events = trace("--handlers", handlers, LOAD, "tcp", 2, ".").events
    assert {event["name"].split("/")[0] for event in events} == {"Process", *kinds.split()}


def test_saved_files_are_private_and_replace_what_was_there(bpf):
    old = bpf.folder / "old.txt"
    old.write_text("stale\n" * 100_000)
    result = bpf("-w", old, "-w", "new.JSON", "true")
    assert result.stdout == ""
    assert len(old.read_text().splitlines()) == len(result.events)
    assert read_events(bpf.folder / "new.JSON") == result.events
    assert {stat.S_IMODE(path.stat().st_mode) for path in bpf.folder.iterdir()} == {0o600}


def test_summary_of_processes(trace):
    tree = section(trace("-c", "sh", "-c", "sh -c '/bin/false; :'; :").stderr, "Processes")
    time = r"\d\d:\d\d:\d\d\.\d{4}"
    shapes = [re.sub(rf"\[\d+\] started at {time}  finished at {time}", "*", row) for row in tree]
    assert shapes == ["├─ sh *", "│ ├─ sh *", "│ │ ├─ false *  exit code 1"]


def test_a_large_summary_is_folded_unless_verbose(bpf):
    command = [
        "-c",
        "sh",
        "-c",
        f"{LOAD} spawn 60 . && {LOAD} files 60 . && head -c 3M /dev/zero >big",
    ]
    short, complete = bpf(*command).stderr, bpf("-v", *command).stderr
    assert re.search(r"├─ true \[\d+\] and 59 more", short) and complete.count("├─ true") == 60
    files = section(short, "File I/O")
    assert files[1].endswith("/big' Total: 3.0 MiB, Writes: 3.0 MiB, Reads: 0 B")
    assert len(files) == 21 and files[-1].endswith("more (-v shows all)")
    assert complete.count(".tmp' Total: 64 B") == 60


@pytest.mark.parametrize(
    "scenario, title, row",
    [
        ("tcp6", "TCP/IP", r"\[::1\]:\d+ -> \[::1\]:\d+ Total: 10 B, Sent: 0 B, Received: 10 B"),
        ("udp", "UDP", r"127.0.0.1:\d+ -> 127.0.0.1:\d+ Total: 10 B, Sent: 10 B, Received: 0 B"),
        ("connects", "Failures", r"  '127.0.0.1:\d+' TcpIp/Connect -> ECONNREFUSED \(2 times\)"),
    ],
)
def test_summary_of_sockets(bpf, scenario, title, row):
    rows = section(bpf(program("sockets"), scenario).stderr, title)
    assert any(re.fullmatch(row, each) for each in rows), rows


def test_failures_tell_what_was_never_found(bpf):
    script = """
import os
for path in ["never.conf", "never.conf", "one/found.conf", "two/found.conf", "found.conf", "late"]:
    os.path.exists(path)
os.mkdir("late")
try: open("late", "w")
except OSError: pass
"""
    (bpf.folder / "found.conf").touch()
    rows = section(bpf("-v", PYTHON, "-S", "-c", script).stderr, "Failures")
    ours = [
        row.replace(str(bpf.folder), "") for row in rows if str(bpf.folder) in row or row[-1] == ":"
    ]
    assert ours == [
        "Errors:",
        "  '/late' FileIO/Create -> EISDIR",
        "Looked for and never found:",
        "  '/never.conf' (2 times)",
        "Found after misses elsewhere on a search path:",
        "  '/found.conf' (2 missed)",
        "Missing at first, there later:",
        "  '/late'",
    ]


def test_no_summary():
    for option in ("--nosummary", "--no-summary"):
        assert len(run(SYSTRAIL, option, "true").stderr.splitlines()) == 1
