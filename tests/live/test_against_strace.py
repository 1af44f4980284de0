"""Real programs: the files opened and the bytes moved must be what strace sees."""

import collections
import re
import shutil

import pytest
from tracing import PYTHON, run

MAKEFILE = """
.PHONY: all
all: a.o b.o c.o d.o
%.o: ; echo 'int $*(void) { return 0; }' | cat /usr/include/stdint.h - >$*.c && cc -pipe -c $*.c
"""
PROGRAMS = {
    "tar": "tar czf out.tgz /usr/include/linux",
    "git": "git init -q . && cp /usr/include/s*.h . && git add . && git grep -c size_t",
    "python3": f'{PYTHON} -B -c \'import json, email.message; json.dump([1], open("o", "w"))\'',
    "make": "make -j4",
}
OPENS = ("open", "openat", "openat2", "creat")
CALL = re.compile(r"(\w+)\((.*)\) += (\d+)(?:<(.*)>)?")
# For each call, the direction of each of its descriptors.
MOVES = {
    **dict.fromkeys(("read", "pread64", "readv"), ["Read"]),
    **dict.fromkeys(("write", "pwrite64", "writev"), ["Write"]),
    "copy_file_range": ["Read", "Write"],
    "sendfile": ["Write", "Read"],
}


def stable(path):
    return re.sub(r"(tmp_obj_|/t|/cc)\w{6}\b", r"\1", path)


def is_file(path):
    return path.startswith("/") and not path.startswith(("/proc/", "/sys/", "/dev/"))


def reset(folder):
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "Makefile").write_text(MAKEFILE)


def according_to_strace(command, folder):
    opened, moved = collections.Counter(), collections.Counter()
    calls = ",".join("?" + name for name in (*OPENS, *MOVES))
    options = ["-ff", "-y", "-s0", "-e", calls, "-o", folder.parent / "strace"]
    assert run("strace", *options, "sh", "-c", command, cwd=folder).returncode == 0
    for log in folder.parent.glob("strace.*"):
        for call in filter(None, map(CALL.fullmatch, log.read_text().splitlines())):
            name, arguments, result, path = call.groups()
            if name in OPENS and is_file(path):
                opened[stable(path)] += 1
            for direction, path in zip(MOVES.get(name, ()), re.findall(r"\d<(.*?)>", arguments)):
                if is_file(path):
                    moved["FileIO/" + direction, stable(path)] += int(result)
    return opened, moved


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_strace(trace, name):
    reset(trace.folder)
    expected_opened, expected_moved = according_to_strace(PROGRAMS[name], trace.folder)
    reset(trace.folder)
    opened, moved = collections.Counter(), collections.Counter()
    for event in trace("-c", "sh", "-c", PROGRAMS[name]).events:
        if event.get("result") == "SUCCESS" and is_file(event.get("path", "")):
            if event["fields"].get("syscall") in OPENS:
                opened[stable(event["path"])] += 1
            if "size" in event["fields"]:
                moved[event["name"], stable(event["path"])] += event["fields"]["size"]
    assert len(opened) > 20 and sum(moved.values()) > 10_000
    assert opened == expected_opened
    assert moved == expected_moved
