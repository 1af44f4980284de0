"""Programs that print the trace they expect; see programs/expect.h."""

import platform
import re

import pytest
from tracing import program

FILES = "read_and_write transfers look_ups attributes renames shared_descriptors long_paths"
SCENARIOS = [
    *[("files", name, ("FileIO", "Tcp", "Udp")) for name in FILES.split()],
    *[("sockets", name, ("",)) for name in "tcp4 tcp6 connects udp unix".split()],
    *[("tasks", name, ("Process", "Thread")) for name in "children signals threads".split()],
    ("tasks", "libraries", ("Image",)),
]


def matches(pattern, value, folder):
    escaped = re.escape(pattern.replace("~", str(folder))).replace(r"\[IT\]", "[IT]")
    return re.fullmatch(escaped.replace(r"\*", ".*"), str(value))


def check(trace, binary, scenario, kinds):
    result = trace("-c", program(binary), scenario)
    paths = [event.get("path") for event in result.events]
    between = result.events[paths.index("/scenario/begins") + 1 : paths.index("/scenario/ends")]
    # After an exec, a static C library asks where the program is.
    events = [
        event
        for event in between
        if event["name"].startswith(kinds)
        and (event["name"], event.get("path")) != ("FileIO/QueryInfo", "/proc/self/exe")
        and not (event["name"] == "FileIO/Map" and "io_uring" in event["path"])
    ]
    expected = [line.split("|", 3) for line in result.stdout.splitlines()]
    assert [event["name"] for event in events] == [line[0] for line in expected]
    for event, (_, path, outcome, fields) in zip(events, expected):
        assert matches(path, event.get("path", ""), trace.folder), (event, path)
        assert matches(outcome, event.get("result", ""), trace.folder), (event, outcome)
        for key, value in (field.split("=", 1) for field in fields.split(";") if field):
            assert matches(value, event["fields"].get(key), trace.folder), (event, key, value)
    return events


@pytest.mark.parametrize("bits", ["", "32"] if platform.machine() == "x86_64" else [""])
@pytest.mark.parametrize("binary, scenario, kinds", SCENARIOS, ids=[s[1] for s in SCENARIOS])
def test_the_trace_is_what_the_program_expects(trace, binary, scenario, kinds, bits):
    for event in check(trace, binary + bits, scenario, kinds):
        if "syscall" in event.get("fields", {}):
            assert event["duration_ns"] >= 0
            assert event["level"] == (4 if event["result"] == "SUCCESS" else 3)


def test_refused_calls(bpf):
    check(bpf, "tasks", "refusals", ("",))


@pytest.mark.parametrize("scenario", ["files", "polled", "registered", "sockets"])
def test_io_uring(bpf, scenario):
    check(bpf, "uring", scenario, ("FileIO", "TcpIp"))
