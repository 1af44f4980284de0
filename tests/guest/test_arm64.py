"""Runs the cross-compiled programs on Debian's arm64 kernel, all in one boot."""

import base64
import io
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from scenarios import SCENARIOS, compare, compare_with_timing
from tracing import BUILD, Trace, read_events, run

ARM64 = BUILD / "arm64"
C_LIBRARY = Path("/usr/aarch64-linux-gnu/lib")
TRACES = [(backend, *scenario) for backend in ("bpf", "ptrace") for scenario in SCENARIOS]
REFUSALS = ("bpf", "tasks", "refusals", ("",))
UNIT_TESTS = ["linux", "symbols", "unwind"]

# The results come back through the console, which is the one device that needs no module.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin SAMPLES=/built-samples
mkdir -p /proc /sys /dev /tmp /var/tmp /results
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tmpfs tmp /tmp
ip link set lo up
job() {
    name=$1
    shift
    echo "$name"
    mkdir /tmp/$name /results/$name
    cd /tmp/$name
    timeout -s KILL 120 "$@" </dev/null >/results/$name/stdout 2>/results/$name/stderr
    echo $? >/results/$name/status
}
. /jobs
echo "<results>$(tar -cz -C /results . | base64)</results>"
poweroff -f
"""


def fetch(*packages):
    command = [BUILD.parent / "scripts" / "fetch-arm64", *packages]
    return Path(subprocess.check_output(command, text=True, timeout=600).strip())


def jobs():
    for backend, binary, scenario, _ in [*TRACES, REFUSALS]:
        name = f"{backend}-{scenario}"
        options = f"--backend {backend} -w /results/{name}/events.jsonl"
        yield f"job {name} systrail {options} -c /bin/{binary} {scenario}\n"
    for name in UNIT_TESTS:
        yield f"job {name} /bin/{name}\n"


def make_initrd(root, packages):
    for name in ("bin", "lib"):
        (root / name).mkdir(parents=True)
    for program in [
        packages / "bin/busybox",
        ARM64 / "systrail",
        *{ARM64 / "tests/programs" / binary for binary, _, _ in SCENARIOS},
        *[ARM64 / "tests/unit" / name for name in UNIT_TESTS],
    ]:
        shutil.copy(program, root / "bin")
    for name in ("ld-linux-aarch64.so.1", "libc.so.6", "libgcc_s.so.1", "libresolv.so.2"):
        shutil.copy(C_LIBRARY / name, root / "lib")
    shutil.copy(packages / "usr/lib/aarch64-linux-gnu/libcmocka.so.0", root / "lib")
    shutil.copytree(ARM64 / "tests/unit/built-samples", root / "built-samples")
    (root / "jobs").write_text("".join(jobs()))
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    initrd = root.parent / "initrd"
    with initrd.open("wb") as out:
        subprocess.check_call("find . | cpio --quiet -o -H newc", shell=True, cwd=root, stdout=out)
    return initrd


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A folder for each job, with what it left."""
    work = tmp_path_factory.mktemp("arm64")
    packages = fetch("linux-image-arm64", "busybox-static", "libcmocka0")
    (kernel,) = packages.glob("boot/vmlinuz-*")
    # Pointer authentication with the architecture's own cipher is very slow to emulate.
    console = run(
        *"qemu-system-aarch64 -machine virt -accel tcg -cpu max,pauth-impdef=on -nic none".split(),
        *"-nodefaults -display none -serial stdio -no-reboot -m 1024 -smp 2".split(),
        *("-kernel", kernel, "-initrd", make_initrd(work / "root", packages)),
        *("-append", "console=ttyAMA0 quiet loglevel=1 panic=-1 mitigations=off"),
        stdin=subprocess.DEVNULL,
        timeout=900,
    )
    assert "</results>" in console.stdout, console.stdout + console.stderr
    encoded = console.stdout.partition("<results>")[2].partition("</results>")[0]
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(encoded))) as archive:
        archive.extractall(work / "results")
    return work / "results"


def output_of(job):
    stdout, stderr, status = ((job / name).read_text() for name in ("stdout", "stderr", "status"))
    assert int(status) == 0, stdout + stderr
    return stdout, stderr, int(status)


def trace_of(results, backend, scenario):
    """The trace, and the guest's folder in which it was made."""
    job = results / f"{backend}-{scenario}"
    output = output_of(job)
    return Trace(read_events(job / "events.jsonl"), *output), f"/tmp/{job.name}"


@pytest.mark.parametrize("backend, scenario, kinds", [(t[0], *t[2:]) for t in TRACES])
def test_the_trace_is_what_the_program_expects(results, backend, scenario, kinds):
    compare_with_timing(*trace_of(results, backend, scenario), kinds)


def test_refused_calls(results):
    backend, _, scenario, kinds = REFUSALS
    compare(*trace_of(results, backend, scenario), kinds)


@pytest.mark.parametrize("name", UNIT_TESTS)
def test_unit(results, name):
    _, stderr, _ = output_of(results / name)
    assert "[  PASSED  ]" in stderr
