"""A real client, and connections that go wrong."""

import errno
import functools
import http.server
import threading

import pytest
from tracing import PYTHON


@pytest.fixture
def web_server(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_curl(trace, web_server):
    (trace.folder / "page").write_bytes(b"x" * 300_000)
    sizes = "%{size_request} %{size_header} %{size_download} %{local_port}"
    result = trace(
        "curl", "-q", "--noproxy", "*", "-so", "/dev/null", "-w", sizes, web_server + "/page"
    )
    request, header, body, port = map(int, result.stdout.split())
    events = [event for event in result.events if event["name"].startswith("TcpIp")]
    assert {event["path"] for event in events} == {f"127.0.0.1:{port} -> {web_server}"}
    assert (events[0]["name"], events[0]["result"]) == ("TcpIp/Connect", "SUCCESS")
    assert events[-1]["name"] == "TcpIp/Disconnect"
    for name, size in (("TcpIp/Send", request), ("TcpIp/Recv", header + body)):
        assert sum(event["fields"].get("size", 0) for event in result.named(name)) == size


# A listener whose queue is full drops the next SYN, so that connect has to try again.
SLOW_CONNECT = """
import select, socket, time
server = socket.create_server(("127.0.0.1", 0), backlog=0)
first = socket.create_connection(server.getsockname())
late, never = socket.socket(), socket.socket()
late.setblocking(False); never.setblocking(False)
late.connect_ex(server.getsockname())
time.sleep(0.2)
server.accept()
select.select([], [late], [])
late.send(b"x")
never.connect_ex(server.getsockname())
never.close()
"""


def test_a_slow_connect_is_one_event_when_it_ends(trace):
    result = trace("--handlers", "tcp", PYTHON, "-Sc", SLOW_CONNECT)
    _, late, never = result.named("TcpIp/Connect")
    assert late["result"] == "SUCCESS" and late["duration_ns"] > 900_000_000
    assert never["result"] == "ECANCELED"
    if trace.backend == "bpf":
        assert result.named("TcpIp/Retransmit", path=late["path"])[0]["pid"] == late["pid"]


def test_a_reset_is_a_disconnect(bpf):
    script = """
import socket, struct, time
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
accepted = server.accept()[0]
accepted.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
accepted.close()
time.sleep(0.1)
"""
    result = bpf("--handlers", "tcp", PYTHON, "-Sc", script)
    client = result.named("TcpIp/Connect")[0]["path"]
    assert [e["result"] for e in result.named("TcpIp/Disconnect", path=client)] == ["ECONNRESET"]


def test_closing_a_copy_leaves_the_error_to_the_program(trace):
    script = """
import os, select, socket
deaf, client = socket.socket(), socket.socket()
deaf.bind(("127.0.0.1", 0)); client.setblocking(False)
client.connect_ex(deaf.getsockname()); select.select([], [client], [])
os.close(os.dup(client.fileno()))
os._exit(client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
"""
    result = trace("--handlers", "tcp", PYTHON, "-Sc", script, status=errno.ECONNREFUSED)
    assert [event["result"] for event in result.named("TcpIp/Connect")] == ["ECONNREFUSED"]


def test_a_cut_datagram_counts_what_was_moved(trace):
    script = """
import socket
own = socket.socket(type=socket.SOCK_DGRAM); own.bind(("127.0.0.1", 0))
own.sendto(bytes(1000), own.getsockname()); own.recv_into(bytearray(10), 10, socket.MSG_TRUNC)
"""
    assert trace(PYTHON, "-Sc", script).named("UdpIp/Recv")[0]["fields"]["size"] == 10
