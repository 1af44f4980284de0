import os
import shutil
import tempfile
from pathlib import Path

import pytest
from tracing import Tracer

BACKENDS = ["bpf", "ptrace"]


@pytest.fixture(autouse=True)
def not_under_sudo(monkeypatch):
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def folder():
    """Unlike tmp_path, one that another user can reach and that is short enough for a socket."""
    top = Path(tempfile.mkdtemp(prefix="systrail-")).resolve()
    (top / "work").mkdir()
    for each in (top, top / "work"):
        os.chmod(each, 0o777)
    yield top / "work"
    shutil.rmtree(top)


def tracer_for(backend, folder):
    tracer = Tracer(backend, folder)
    yield tracer
    for process in tracer.started:
        process.kill()
        process.wait()


@pytest.fixture(params=BACKENDS)
def trace(request, folder):
    """For what must be the same on every back end."""
    yield from tracer_for(request.param, folder)


@pytest.fixture
def bpf(folder):
    yield from tracer_for("bpf", folder)


@pytest.fixture
def ptrace(folder):
    yield from tracer_for("ptrace", folder)
