"""Call stacks, from code without frame pointers."""

import platform
import re
import shutil
import signal
from pathlib import Path

import pytest
from tracing import program, run, wait_until

SOURCE = (Path(__file__).parents[1] / "programs" / "nested.c").read_text().splitlines()
VARIANTS = ["nested", "nested32"] if platform.machine() == "x86_64" else ["nested"]
NESTED = program("nested")


def line_of(comment):
    return next(number for number, text in enumerate(SOURCE, 1) if text.endswith("// " + comment))


CHAIN = [(name, line_of("in " + name)) for name in ("inlined", "inner", "outer", "main")]


def own_frames(event):
    frames = [frame for frame in event["stack"] if frame.get("file", "").endswith("/nested.c")]
    return [(frame["function"], frame["line"]) for frame in frames]


def removal(result):
    (event,) = result.named("FileIO/Delete")
    assert "stack_cut" not in event
    return event


def test_no_stacks_unless_asked(trace):
    assert "stack" not in removal(trace(NESTED))


@pytest.mark.parametrize("name", VARIANTS)
def test_function_file_and_line(trace, name):
    event = removal(trace("--stacks", program(name)))
    assert own_frames(event) == CHAIN
    ours = [frame for frame in event["stack"] if frame["module"] == program(name)]
    assert [frame["function"] for frame in ours] == [*dict(CHAIN), "_start"]
    assert [frame["function"] for frame in ours if frame.get("inlined")] == ["inlined"]


@pytest.mark.parametrize("name", VARIANTS)
def test_a_second_thread(trace, name):
    event = removal(trace("--stacks", program(name), "thread"))
    assert event["tid"] != event["pid"] and own_frames(event) == CHAIN[:-1]


def test_a_stripped_system_program_unwinds_completely(trace):
    events = trace("--stacks", "ls", "-l", "/usr").events
    assert not [event for event in events if "stack_cut" in event]
    stack = next(event["stack"] for event in events if event["name"] == "FileIO/DirEnum")
    assert [Path(stack[i]["module"]).name for i in (0, -1)] == ["libc.so.6", "ls"]
    assert stack[-2]["function"].startswith("__libc_start_main")


def test_a_deleted_program_that_was_seen_before(trace):
    shutil.copy(NESTED, trace.folder)
    script = "./nested; read -r _; ./nested; rm nested"
    tracer = trace.start("-c", "--stacks", "-w", trace.saved, "sh", "-c", script)
    wait_until(lambda: "/absent" in trace.saved.read_text())
    tracer.stdin.write("\n")
    events = trace.finish(tracer).named("FileIO/Delete", path=f"{trace.folder}/absent")
    assert [own_frames(event) for event in events] == [CHAIN] * 2


def test_a_separate_debug_file(trace):
    (trace.folder / "store").mkdir()
    debug, stripped = trace.folder / "store" / "nested.debug", trace.folder / "stripped"
    run("objcopy", "--only-keep-debug", NESTED, debug, check=True)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", NESTED, stripped, check=True)
    assert own_frames(removal(trace("--stacks", stripped))) == []
    assert own_frames(removal(trace("--stacks", "--symbols", debug.parent, stripped))) == CHAIN


def test_a_perf_map_names_generated_code(trace):
    event = removal(trace("--stacks", NESTED, "generated"))
    Path(f"/tmp/perf-{event['pid']}.map").unlink()  # the one place where a JIT may put it
    functions = [frame.get("function") for frame in event["stack"]]
    assert functions[1:4] == ["inlined", "inner", "JS:made up"] and "main" in functions


@pytest.mark.parametrize("name", VARIANTS)
def test_where_a_program_crashed(trace, name):
    result = trace("--stacks", program(name), "crash", status=128 + signal.SIGSEGV)
    (event,) = result.named("Process/Signal")
    assert own_frames(event) == [("inlined", line_of("the crash")), *CHAIN[1:]]
    kernel = [frame for frame in event["stack"] if frame.get("kernel")]
    assert bool(kernel) == (trace.backend == "bpf")
    assert event["stack"][len(kernel)]["function"] == "inlined"
    assert all("function" in frame and "address" not in frame for frame in kernel)


def test_text(trace):
    lines = trace.plain("--stacks", "-f", "Delete", NESTED).stdout.splitlines()
    shapes = [re.sub(r"\+0x\w+| \(.*/(?=nested.c)|\)", " ", line).split() for line in lines[2:6]]
    assert "FileIO/Delete" in lines[0] and re.match(r"    at \w*rmdir\+0x.* in libc", lines[1])
    assert shapes == [
        ["at", name, f"nested.c:{line}", *(["inlined"] if name == "inlined" else ["in", "nested"])]
        for name, line in CHAIN
    ]


def test_folded_output_implies_stacks(trace):
    command = ["-c", "-f", "Delete", "sh", "-c", '"$0"; "$0"; "$0"', NESTED]
    printed = trace.plain("-o", "folded", *command).stdout
    shape = r"nested;_start;.*;main;outer;inner;inlined_\[i\];\w*rmdir;FileIO/Delete 3\n"
    assert re.fullmatch(shape, printed)
    assert trace.plain("-w", "x.folded", *command).stdout == ""
    assert (trace.folder / "x.folded").read_text() == printed
