"""Calls between real peers, each on a private socket."""

import http.server
import re
import threading
from collections import Counter

import pytest
from tracing import PYTHON, program, section

SECRET = "hunter2"


def calls(result, side, protocol):
    """The path and result of each call, as they started. Checks that starts and ends pair up."""

    def key(event):
        return event["pid"], event["path"], event["fields"]["connection"], event["fields"].get("id")

    found, pending = [], {}
    for event in result.named(f"RPC/{side}CallStart", f"RPC/{side}CallEnd"):
        assert event["fields"]["protocol"] == protocol and SECRET not in str(event)
        if event["name"].endswith("End"):
            assert event["duration_ns"] >= 0
            found[pending[key(event)].pop(0)] = event["path"], event["result"]
        elif event["fields"].get("one_way"):
            found.append((event["path"], None))
        else:
            pending.setdefault(key(event), []).append(len(found))
            found.append(None)
    assert None not in found
    assert "cannot follow" not in result.stderr and "may miss" not in result.stderr
    return found


def both_sides(result, protocol):
    found = calls(result, "Client", protocol)
    assert Counter(found) == Counter(calls(result, "Server", protocol))
    return found


def at(endpoint, *expected):
    return [(f"{endpoint} {name}", result) for name, result in expected]


def with_server(trace, server, client):
    """Traces a server that prints its address, and a shell command that finds it in $address."""
    script = f"""
mkfifo ready; "$@" >ready & read -r address <ready; echo "$address"
{client}
kill $!; wait
"""
    result = trace("-c", "sh", "-c", script, "sh", *server)
    address, *result.lines = result.stdout.splitlines()
    return address, result


BUS = """<busconfig><listen>unix:path={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


def test_dbus(trace):
    bus, name = trace.folder / "bus", "org.freedesktop.DBus"
    (trace.folder / "bus.conf").write_text(BUS.format(bus))
    send = f'dbus-send --bus="$address" --print-reply --dest={name} / {name}'
    _, result = with_server(
        trace,
        ["dbus-daemon", "--config-file=bus.conf", "--nofork", "--nosyslog", "--print-address"],
        f"{send}.GetId; {send}.GetNameOwner string:no.{SECRET} 2>&1",
    )
    hello, error = (f"{name}.Hello", "SUCCESS"), re.search(r"Error (\S+):", result.stdout)[1]
    assert both_sides(result, "dbus") == at(
        bus, hello, (f"{name}.GetId", "SUCCESS"), hello, (f"{name}.GetNameOwner", error)
    )
    starts = result.named("RPC/ClientCallStart")
    assert {(e["pname"], e["fields"]["destination"]) for e in starts} == {("dbus-send", name)}
    assert {event["pname"] for event in result.named("RPC/ServerCallEnd")} == {"dbus-daemon"}
    assert f"reply_serial={starts[1]['fields']['id']}\n" in result.stdout


def test_gdbus_which_first_asks_how_to_authenticate(trace):
    bus, name = trace.folder / "bus", "org.freedesktop.DBus"
    (trace.folder / "bus.conf").write_text(BUS.format(bus))
    _, result = with_server(
        trace,
        ["dbus-daemon", "--config-file=bus.conf", "--nofork", "--nosyslog", "--print-address"],
        f'gdbus call --address "$address" --dest {name} --object-path / --method {name}.GetId',
    )
    assert at(bus, (f"{name}.GetId", "SUCCESS"))[0] in both_sides(result, "dbus")


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_onc_rpc(trace, transport):
    peer = [program("oncrpc"), transport]
    port, result = with_server(trace, peer, '"$@" $address')
    assert result.lines == [
        *["RPC: Success"] * 3,
        "RPC: Procedure unavailable",
        "RPC: Program/version mismatch",
        "RPC: Program unavailable",
    ]
    assert both_sides(result, "oncrpc") == at(
        f"127.0.0.1:{port}",
        ("mountd v3 NULL", "SUCCESS"),
        *[("mountd v3 MNT", "SUCCESS")] * 2,
        ("mountd v3 9", "PROC_UNAVAIL"),
        ("mountd v1 MNT", "PROG_MISMATCH"),
        ("536870913 v1 1", "PROG_UNAVAIL"),
    )


GRPC = """
import concurrent.futures, grpc, os
methods = {
    "Echo": grpc.unary_unary_rpc_method_handler(lambda body, _: body),
    "Find": grpc.unary_unary_rpc_method_handler(
        lambda body, call: call.abort(grpc.StatusCode.NOT_FOUND, "hunter2")),
    "Chat": grpc.stream_stream_rpc_method_handler(lambda bodies, _: bodies),
}
server = grpc.server(concurrent.futures.ThreadPoolExecutor(2),
                     [grpc.method_handlers_generic_handler("test.Shop", methods)])
address = f"unix:{os.getcwd()}/grpc"
server.add_insecure_port(address)
server.start()
with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
    for name in ["Echo"] * 20 + ["Find", "Absent"]:
        call = channel.unary_unary("/test.Shop/" + name).future(b"x", None, [("k", "hunter2")])
        print(name, call.code().name)
    chat = channel.stream_stream("/test.Shop/Chat")(iter([b"x" * 100_000] * 5))
    assert len(list(chat)) == 5
    print("Chat", chat.code().name)
server.stop(60).wait()
"""


def test_grpc(trace):
    result = trace("--handlers", "rpc", PYTHON, "-c", GRPC)
    reported = [line.replace("OK", "SUCCESS").split() for line in result.stdout.splitlines()]
    codes = Counter(code for _, code in reported)
    assert codes == {"SUCCESS": 21, "NOT_FOUND": 1, "UNIMPLEMENTED": 1}
    expected = [(f"{trace.folder}/grpc /test.Shop/{name}", code) for name, code in reported]
    assert both_sides(result, "grpc") == expected


def test_nghttp2(trace):
    (trace.folder / "page").write_text(SECRET * 100_000)
    # In a network of its own, since nghttpd cannot tell us a port that it chose.
    script = f"""
ip link set lo up
/usr/sbin/nghttpd --no-tls --address=127.0.0.1 --htdocs=. 8000 &
until grep -q ':1F40 0*:0000 0A' /proc/net/tcp; do kill -0 $! || exit; done
nghttp -ns -m 3 -H 'x-key: {SECRET}' 'http://127.0.0.1:8000/page?{SECRET}' http://127.0.0.1:8000/no
kill $!; wait
"""
    result = trace("-c", "unshare", "--net", "sh", "-c", script)
    rows = re.findall(r" (\d{3}) +\w+ (/\w+)\S*$", result.stdout, re.M)
    assert Counter(rows) == {("200", "/page"): 3, ("404", "/no"): 3}
    expected = at("127.0.0.1:8000", *[(f"GET {path}", status) for status, path in rows])
    assert sorted(both_sides(result, "http2")) == sorted(expected)


class Pages(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # A body that looks like a response must not be taken for one.
        piece = f"HTTP/1.1 500 {SECRET}\r\n\r\n".encode() * 2000
        count = 100 if "large" in self.path else 2
        self.send_response(404 if "absent" in self.path else 200)
        self.send_header("Set-Cookie", SECRET)
        if "chunked" in self.path:
            self.send_header("Transfer-Encoding", "chunked")
            body = b"%x\r\n%s\r\n" % (len(piece), piece) * count + b"0\r\n\r\n"
        else:
            self.send_header("Content-Length", len(piece) * count)
            body = piece * count
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


@pytest.fixture
def site():
    with http.server.HTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_curl_on_one_connection(trace, site, method):
    (trace.folder / "body").write_text(SECRET * 300_000)
    (trace.folder / "options").write_text(
        f'header = "X-Key: {SECRET}"\n'
        + ('data-binary = "@body"\n' if method == "POST" else "")
        + "".join(
            f'url = "{site}/{page}?{SECRET}"\noutput = /dev/null\n'
            for page in ("small", "absent", "chunked", "large", "small", "large-chunked", "absent")
        )
    )
    report = "%{url} %{response_code} %{num_connects}\n"
    result = trace("curl", "-q", "--noproxy", "*", "-sK", "options", "-w", report)
    rows = re.findall(r"(/[\w-]+)\?\S+ (\d+) (\d)", result.stdout)
    assert [connects for *_, connects in rows] == list("1000000")
    expected = at(site, *[(f"{method} {path}", status) for path, status, _ in rows])
    assert calls(result, "Client", "http") == expected
    assert [event["level"] for event in result.named("RPC/ClientCallEnd")] == [4, 3, 4, 4, 4, 4, 3]
    assert SECRET not in trace.saved.read_text() + result.stderr


VARLINK = r"""
import json, os, socket, threading
def message(**members):
    return json.dumps(members).encode() + b"\0"
def call(name, **flags):
    return message(method="org.test." + name, parameters={"key": "hunter2"}, **flags)
def messages(peer, rest=b""):
    while data := peer.recv(65536):
        *whole, rest = (rest + data).split(b"\0")
        yield from map(json.loads, whole)
listener = socket.create_server(os.getcwd() + "/varlink", family=socket.AF_UNIX)
if os.fork() == 0:
    peer = listener.accept()[0]
    for request in messages(peer):
        if request.get("more"):
            peer.sendall(message(continues=True) * 3)
        if request["method"].endswith("Fail"):
            peer.sendall(message(error="org.test.Refused"))
        elif not request.get("oneway"):
            peer.sendall(message(parameters=request["parameters"]))
    os._exit(0)
client = socket.socket(socket.AF_UNIX)
client.connect(listener.getsockname())
replies = (reply for reply in messages(client) if not reply.get("continues"))
def expect(count):
    for _ in range(count):
        print(next(replies).get("error", "SUCCESS"))
batch = call("Ping") + call("Fail") + call("Watch", more=True)
"""
BATCH = [("Ping", "SUCCESS"), ("Fail", "org.test.Refused"), ("Watch", "SUCCESS")]


def varlink(trace, script, *options):
    return trace("-c", *options, PYTHON, "-Sc", f"{VARLINK}{script}\nclient.close(); os.wait()")


def varlink_calls(trace, expected):
    return [(f"{trace.folder}/varlink org.test.{name}", result) for name, result in expected]


@pytest.mark.parametrize(
    "send",
    [
        "client.sendall(batch)",
        "for byte in batch: client.send(bytes([byte]))",
        "os.writev(client.fileno(), [b'', batch[:3], b'', batch[3:70], batch[70:]])",
        "client.sendmsg([bytes([byte]) for byte in batch])",
    ],
    ids=["pipelined", "split", "writev", "sendmsg"],
)
def test_varlink(trace, send):
    result = varlink(trace, f"{send}\nexpect(3)")
    assert result.stdout.split() == [outcome for _, outcome in BATCH]
    assert both_sides(result, "varlink") == varlink_calls(trace, BATCH)


def test_a_one_way_call_takes_no_reply(trace):
    result = varlink(trace, "client.send(call('Tell', oneway=True) + batch); expect(3)")
    assert both_sides(result, "varlink") == varlink_calls(trace, [("Tell", None), *BATCH])


def test_peeking_counts_nothing_twice(trace):
    result = varlink(trace, "client.send(batch); client.recv(20, socket.MSG_PEEK); expect(3)")
    assert both_sides(result, "varlink") == varlink_calls(trace, BATCH)


def test_one_thread_writes_and_another_reads(trace):
    script = """
reader = threading.Thread(target=expect, args=(600,))
reader.start()
for name in ["Ping", "Fail", "Watch"] * 200:
    client.send(call(name))
reader.join()
"""
    result = varlink(trace, script)
    assert both_sides(result, "varlink") == varlink_calls(trace, BATCH * 200)
    threads = {event["tid"] for event in result.named("RPC/ClientCallStart", "RPC/ClientCallEnd")}
    assert len(threads) == 1


def attached_in_mid_message(trace, rest):
    script = """
client.send(call("Early")[:30]); print(flush=True); os.read(0, 1)
client.send(call("Early")[30:]); expect(1)
"""
    target = trace.spawn(PYTHON, "-Sc", VARLINK + script + rest)
    target.stdout.readline()
    tracer = trace.start("-w", trace.saved, target.pid)
    print(file=target.stdin, flush=True)
    return trace.finish(tracer)


def test_a_late_attach_recovers_at_the_next_message(trace):
    rest = "for name in 'Ping', 'Fail', 'Watch': client.send(call(name)); expect(1)"
    result = attached_in_mid_message(trace, rest)
    assert calls(result, "Client", "varlink") == varlink_calls(trace, BATCH)


def test_a_late_attach_does_not_guess_at_pipelined_calls(trace):
    result = attached_in_mid_message(trace, "client.send(batch); expect(3)")
    assert f"cannot follow varlink calls on {trace.folder}/varlink" in result.stderr
    assert [event.get("result") for event in result.named("RPC/ClientCallEnd")] == ["UNKNOWN"]


def test_the_handler_alone_and_left_out(trace):
    script = "client.send(batch); expect(3); os.unlink('varlink')"
    result = varlink(trace, script, "--handlers", "rpc")
    assert both_sides(result, "varlink") == varlink_calls(trace, BATCH)
    assert {event["name"].split("/")[0] for event in result.events} == {"Process", "RPC"}
    result = varlink(trace, script, "--handlers", "file")
    assert {event["name"].split("/")[0] for event in result.events} == {"Process", "FileIO"}


def test_the_summary(trace):
    result = varlink(trace, "client.send(call('Ping') * 3 + call('Fail') * 2); expect(5)")
    for title in ("RPC (client calls)", "RPC (server calls)"):
        assert [row.split(", Total: ")[0] for row in section(result.stderr, title)] == [
            f"{trace.folder}/varlink org.test.Ping calls: 3, failed: 0",
            f"{trace.folder}/varlink org.test.Fail calls: 2, failed: 2",
        ]


def test_other_protocols_give_no_calls(trace):
    script = r"""
import socket
server = socket.create_server(("127.0.0.1", 0))
for near, far in socket.socketpair(), (socket.create_connection(server.getsockname()),
                                       server.accept()[0]):
    for text in [b"EHLO test\r\n", b"GET key\r\n", b'{"id": 1}\0', bytes(64), b"\x16\3\1"] * 5:
        near.send(text); far.send(far.recv(99)); near.recv(99)
"""
    result = trace(PYTHON, "-Sc", script)
    assert len(result.named("TcpIp/Send")) == 50
    assert not [event for event in result.events if event["name"].startswith("RPC")]
    assert "RPC (" not in result.stderr and " calls on " not in result.stderr
