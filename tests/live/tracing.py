"""Runs systrail and reads what it wrote."""

import contextlib
import json
import os
import pwd
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
SYSTRAIL = str(BUILD / "systrail")
LOAD = str(BUILD / "bench" / "load")
PYTHON = "/usr/bin/python3"

IN_GUEST = "SYSTRAIL_GUEST" in os.environ
PATIENCE = 300 if IN_GUEST else 60  # seconds
NOBODY = pwd.getpwnam("nobody")
AS_NOBODY = ["setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"]
OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


def program(name):
    return str(BUILD / "tests" / "programs" / name)


def read_events(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def section(stderr, title):
    return stderr.split(f" {title}\n{'-' * 32}\n")[1].split("\n\n")[0].splitlines()


@dataclass
class Trace:
    events: list
    stdout: str
    stderr: str
    status: int

    def named(self, *names, path=None):
        return [
            event
            for event in self.events
            if event["name"] in names and path in (None, event.get("path"))
        ]


def run(*arguments, **options):
    command = [str(word) if isinstance(word, (int, Path)) else word for word in arguments]
    defaults = dict(capture_output=True, timeout=PATIENCE, errors="surrogateescape")
    return subprocess.run(command, **{**defaults, **options})


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE / 2
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def process_state(pid):
    """The letter from /proc, or None if the process has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        return None if state == "Z" else state


class Tracer:
    """systrail on one back end, in one folder."""

    def __init__(self, backend, folder):
        self.backend = backend
        self.folder = folder
        self.saved = folder.parent / "events.jsonl"
        self.started = []

    def command(self, *arguments):
        return [SYSTRAIL, "--backend", self.backend, *map(os.fspath, map(_word, arguments))]

    def plain(self, *arguments, **options):
        return run(*self.command(*arguments), cwd=self.folder, **options)

    def __call__(self, *arguments, status=0, before=(), **options):
        result = run(
            *before, *self.command("-w", self.saved, *arguments), cwd=self.folder, **options
        )
        assert result.returncode == status, result.stderr
        return Trace(read_events(self.saved), result.stdout, result.stderr, result.returncode)

    def spawn(self, *command, **options):
        """Starts any program, with pipes, and ends it when the test does."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [os.fspath(_word(word)) for word in command],
            **{**pipes, "cwd": self.folder, "text": True, **options},
        )
        self.started.append(process)
        return process

    def start(self, *arguments, **options):
        """Returns once the banner is out, and so the trace has begun."""
        process = self.spawn(*self.command(*arguments), **options)
        while "systrail: tracing" not in (line := process.stderr.readline()):
            assert line, "systrail ended early"
        process.banner = line
        return process

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=PATIENCE)
        events = read_events(self.saved) if self.saved.exists() else []
        return Trace(events, stdout, stderr, process.returncode)


def _word(value):
    return str(value) if isinstance(value, (int, float)) else value
