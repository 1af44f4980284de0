"""Kernel settings and configuration files."""

import os
from pathlib import Path

from tracing import PYTHON

REGISTRY = ["--handlers", "registry"]


def settings(result, *prefixes):
    return [
        (event["name"][9:], event["path"], event["fields"].get("value"), event["result"])
        for event in result.events
        if event["name"].startswith("Registry/") and event["path"].startswith(prefixes or "")
    ]


def test_off_by_default(trace):
    result = trace("cat", "/etc/passwd", "/proc/sys/kernel/ostype")
    assert result.named("FileIO/Read", path="/proc/sys/kernel/ostype") and not settings(result)


def test_a_sysctl_has_its_key_and_value(trace):
    script = """
import contextlib, os
for value in b"77\\n", b"nonsense":
    with contextlib.suppress(OSError):
        os.write(os.open("/proc/sys/net/ipv4/ip_default_ttl", os.O_WRONLY), value)
print(open("/proc/sys/net/ipv4/ip_default_ttl").read(), end="")
"""
    result = trace(*REGISTRY, "unshare", "--net", PYTHON, "-Sc", script)
    key = "net.ipv4.ip_default_ttl"
    opened = ("Open", key, None, "SUCCESS")
    assert result.stdout == "77\n"
    assert settings(result, "net.") == [
        opened,
        ("SetValue", key, "77", "SUCCESS"),
        opened,
        ("SetValue", key, "nonsense", "EINVAL"),
        opened,
        ("QueryValue", key, "77", "SUCCESS"),
    ]
    assert {event["fields"]["key"] for event in result.events if event.get("path") == key} == {key}
    assert not [event for event in result.events if event["name"].startswith("FileIO")]


def test_a_value_under_sys(trace):
    path = "/sys/devices/system/cpu/online"
    result = trace(*REGISTRY, "cat", path)
    assert settings(result, path) == [
        ("Open", path, None, "SUCCESS"),
        ("QueryValue", path, result.stdout.strip(), "SUCCESS"),
    ]


def test_configuration_files_without_their_contents(trace):
    home = trace.folder / "settings"
    home.mkdir()
    for each in (home / "app.ini", trace.folder / "other.ini"):
        each.write_text("hunter2")
    names = ["/etc/passwd", "/etc/systrail-absent", f"{home}/app.ini", f"{home}/absent.ini"]
    environment = {**os.environ, "XDG_CONFIG_HOME": str(home)}
    result = trace(*REGISTRY, "cat", *names, "other.ini", status=1, env=environment)
    assert settings(result, *names, str(trace.folder)) == [
        ("Open", names[0], None, "SUCCESS"),
        ("QueryValue", names[0], None, "SUCCESS"),
        ("Open", names[1], None, "ENOENT"),
        ("Open", names[2], None, "SUCCESS"),
        ("QueryValue", names[2], None, "SUCCESS"),
        ("Open", names[3], None, "ENOENT"),
    ]
    for content in ("hunter2", Path(names[0]).read_text().splitlines()[0]):
        assert content in result.stdout and content not in trace.saved.read_text() + result.stderr
