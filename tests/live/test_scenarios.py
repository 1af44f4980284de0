"""Programs that print the trace they expect; see programs/expect.h."""

import platform

import pytest
from scenarios import SCENARIOS, compare, compare_with_timing
from tracing import program


def check(trace, binary, scenario, kinds):
    compare(trace("-c", program(binary), scenario), trace.folder, kinds)


@pytest.mark.parametrize("bits", ["", "32"] if platform.machine() == "x86_64" else [""])
@pytest.mark.parametrize("binary, scenario, kinds", SCENARIOS, ids=[s[1] for s in SCENARIOS])
def test_the_trace_is_what_the_program_expects(trace, binary, scenario, kinds, bits):
    compare_with_timing(trace("-c", program(binary + bits), scenario), trace.folder, kinds)


def test_refused_calls(bpf):
    check(bpf, "tasks", "refusals", ("",))


@pytest.mark.parametrize("scenario", ["files", "polled", "registered", "sockets"])
def test_io_uring(bpf, scenario):
    check(bpf, "uring", scenario, ("FileIO", "TcpIp"))
