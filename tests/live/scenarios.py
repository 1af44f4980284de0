"""Compares a trace with what the program printed that it expects; see programs/expect.h."""

import re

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


def compare(result, folder, kinds):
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
        assert matches(path, event.get("path", ""), folder), (event, path)
        assert matches(outcome, event.get("result", ""), folder), (event, outcome)
        for key, value in (field.split("=", 1) for field in fields.split(";") if field):
            assert matches(value, event["fields"].get(key), folder), (event, key, value)
    return events


def compare_with_timing(result, folder, kinds):
    for event in compare(result, folder, kinds):
        if "syscall" in event.get("fields", {}):
            assert event["duration_ns"] >= 0
            assert event["level"] == (4 if event["result"] == "SUCCESS" else 3)
