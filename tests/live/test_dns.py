"""Look-ups against dnsmasq, in a network of its own."""

import re

import pytest
from tracing import PYTHON, wait_until

SERVER = """
ip link set lo up
mount --bind resolv.conf /etc/resolv.conf
exec /usr/sbin/dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --local=/test/ \
    --bind-interfaces --listen-address=127.0.0.1 --log-queries --log-facility="$PWD/log" \
    --host-record=web.test,127.0.0.7,2001:db8::7 --cname=alias.test,web.test
"""
GETENT = ["getent", "-s", "dns", "ahosts"]


@pytest.fixture
def inside(trace):
    """The words that run a command in the server's namespaces."""
    (trace.folder / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:30\n")
    server = trace.spawn("unshare", "--net", "--mount", "sh", "-ec", SERVER)
    assert "started" in server.stderr.readline()
    return [
        "nsenter",
        f"--target={server.pid}",
        "--net",
        "--mount",
        "--root",
        f"--wd={trace.folder}",
    ]


def answers(trace, result):
    """Checks that the queries are those that the server logged, and that each has its answer."""
    queries, replies = result.named("Dns/Query"), result.named("Dns/Answer")

    def logged():
        return re.findall(r"query\[(\w+)\] (\S+)", (trace.folder / "log").read_text())

    wait_until(lambda: len(logged()) >= len(queries))
    assert [(event["fields"]["type"], event["path"]) for event in queries] == logged()
    assert [e["fields"]["id"] for e in queries] == [e["fields"]["id"] for e in replies]
    assert all(event["duration_ns"] > 0 for event in replies)
    return [(e["path"], e["fields"].get("answers", []), e["result"]) for e in replies]


@pytest.mark.parametrize("option, sender", [("", "UdpIp/Send"), ("use-vc", "TcpIp/Send")])
def test_the_resolver(trace, inside, monkeypatch, option, sender):
    monkeypatch.setenv("RES_OPTIONS", option)
    result = trace(*GETENT, "web.test", "alias.test", "absent.test.", before=inside, status=2)
    assert {line.split()[0] for line in result.stdout.splitlines()} == {"127.0.0.7", "2001:db8::7"}
    assert answers(trace, result) == [
        ("web.test", ["127.0.0.7"], "SUCCESS"),
        ("web.test", ["2001:db8::7"], "SUCCESS"),
        ("alias.test", ["web.test", "127.0.0.7"], "SUCCESS"),
        ("alias.test", ["web.test", "2001:db8::7"], "SUCCESS"),
        *[("absent.test", [], "NXDOMAIN")] * 2,
    ]
    calls = {event["fields"]["syscall"] for event in result.named(sender)}
    assert calls == {"writev" if option else "sendmmsg"}


@pytest.mark.parametrize("receive", ["recvfrom", "recv"])
def test_an_unconnected_socket(trace, inside, receive):
    script = rf"""
import socket
client = socket.socket(type=socket.SOCK_DGRAM)
for _ in range(20):
    client.sendto(b"id\1\0\0\1\0\0\0\0\0\0\3web\4test\0\0\1\0\1", ("127.0.0.1", 53))
    client.{receive}(512)
"""
    result = trace(PYTHON, "-Sc", script, before=inside)
    assert answers(trace, result) == [("web.test", ["127.0.0.7"], "SUCCESS")] * 20


def test_the_summary_puts_the_name_beside_the_address(trace, inside):
    script = """
import socket
server = socket.create_server(("127.0.0.7", 8000))
socket.create_connection(("web.test", 8000)).send(b"x")
"""
    assert "-> 127.0.0.7:8000 (web.test)" in trace(PYTHON, "-Sc", script, before=inside).stderr


def test_a_refusal_without_the_question(trace):
    script = r"""
import socket
server, client = socket.socket(type=socket.SOCK_DGRAM), socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
client.sendto(b"id\1\0\0\1" + bytes(6) + b"\1a\4test\0\0\1\0\1", ("127.0.0.1", 53))
server.sendto(b"id\x81\5" + bytes(8), server.recvfrom(99)[1]); client.recvfrom(99)
"""
    own_network = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    answers = trace(PYTHON, "-Sc", script, before=own_network).named("Dns/Answer")
    assert [(event["path"], event["result"]) for event in answers] == [("a.test", "REFUSED")] * 2
