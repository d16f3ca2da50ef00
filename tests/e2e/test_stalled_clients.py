"""Clients that stop halfway cost the leader nothing that others need."""

import asyncio
import logging
import resource
import select
import shutil
import socket
import ssl
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
from aiohttp import web

from bridge import logs
from bridge.leader.http import connections
from bridge.leader.http.connections import PROGRESS_BYTES, Connections
from bridge.sandbox.rig import COMMAND, eventually
from tests.e2e.test_other_machines import serve_remotely
from tests.leader.in_process import SetClock
from tests.support import StockBot, in_background, said

needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")

STALL_SECONDS = 0.5
LARGE = bytes(16 * 2**20)
HALF_A_HANDSHAKE = b"\x16\x03\x01\x02\x00\x01"


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: leader\r\n\r\n".encode()


def post(path, length, content_type="application/json"):
    headers = f"Host: leader\r\nContent-Type: {content_type}\r\nContent-Length: {length}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode()


def connect(url, sending):
    client = socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=15)
    client.sendall(sending)
    return client


@needs_openssl
def test_300_stalled_clients_under_a_limit_of_256_files_stop_nothing_and_log_little(make_rig):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 1024), hard))
    rig = make_rig()
    serve_remotely(rig, "127.0.0.1")
    rig.spawn("sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *COMMAND, "leader")
    local, remote = eventually(lambda: rig.leader).url, rig.config["remote"]["url"]
    rig.pair()
    bot = StockBot.add(rig, "bot")
    sent = bot.request("sendDocument", files={"document": ("big", LARGE[: 6 * 2**20])}).json()["result"]
    path = bot.call("getFile", file_id=sent["document"]["file_id"])["file_path"]
    half_a_file = b'--b\r\nContent-Disposition: form-data; name="document"; filename="a"\r\n\r\n' + bytes(999)
    stalls = [
        (local, b""),
        (local, get("/health")[:20]),
        (local, get("/health")),
        (local, post(f"/bot{bot.key}/sendMessage", 100) + b"{"),
        (local, post(f"/bot{bot.key}/sendDocument", 10**6, "multipart/form-data; boundary=b") + half_a_file),
        (remote, HALF_A_HANDSHAKE),
    ] * 48 + [(local, get(f"/file/bot{bot.key}/{path}"))] * 12
    with ExitStack() as stack:
        poll = stack.enter_context(connect(local, get(f"/bot{bot.key}/getUpdates?timeout=30")))
        for url, sending in stalls:
            stack.enter_context(connect(url, sending))
        assert bot.request("sendMessage", json={"text": "still serving"}, timeout=10).ok
        said(rig, bot.thread_id, "still serving")
        rig.owner.say(rig.chat, "still polling", bot.thread_id)
        answer = b""
        while b"still polling" not in answer:
            more = poll.recv(4096)
            assert more, "the held poll was cut"
            answer += more
    log = rig.home.log_file.read_text()
    assert len(log) < 4096 and "Traceback" not in log and "Too many open files" not in log


@pytest.fixture
def serve():
    """Serves a small application through `Connections` with a short limit, and returns its URL."""

    async def read(request):
        return web.Response(text=str(len(await request.read())))

    async def hold(_):
        await asyncio.sleep(3 * STALL_SECONDS)
        return web.Response(text="held")

    async def large(_):
        return web.Response(body=LARGE)

    async def run(listener, tls):
        app = web.Application()
        app.add_routes([web.route("*", "/read", read), web.get("/hold", hold), web.get("/large", large)])
        await Connections(1024, STALL_SECONDS).serve(app, listener, tls)
        await stop

    def start(tls):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        stack.callback(in_background(runner.run, run(listener, tls)).result)
        stack.callback(runner.get_loop().call_soon_threadsafe, stop.set_result, None)
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    with ExitStack() as stack:
        runner = stack.enter_context(asyncio.Runner(loop_factory=asyncio.new_event_loop))
        stop = runner.get_loop().create_future()
        yield start


def bytes_until_closed(client):
    count = 0
    with suppress(ConnectionResetError):
        while data := client.recv(2**20):
            count += len(data)
    return count


@pytest.mark.parametrize("is_secure", [False, pytest.param(True, marks=needs_openssl)], ids=["plain", "tls"])
def test_each_kind_of_stall_is_timed_out_but_not_a_held_call_or_a_slow_upload(
    serve, make_rig, caplog, monkeypatch, is_secure
):
    # The server's clock moves only as the test does, so that a busy machine is not taken for a stalled client.
    monkeypatch.setattr(connections, "time", clock := SetClock())
    tls = None
    if is_secure:
        cert = serve_remotely(make_rig(), "127.0.0.1")
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(cert, cert.with_name("key.pem"))
    url = serve(tls)

    def client_sending(data):
        client = connect(url, b"")
        if is_secure:
            client = ssl.create_default_context(cafile=cert).wrap_socket(client, server_hostname="127.0.0.1")
        client.sendall(data)
        return stack.enter_context(client)

    with ExitStack() as stack:
        sent = (b"", get("/read")[:20], get("/read"), post("/read", 100) + b"{", get("/large"))
        stalled = [client_sending(data) for data in sent]
        stalled.append(stack.enter_context(connect(url, HALF_A_HANDSHAKE if is_secure else b"")))
        held, trickling = client_sending(get("/hold")), client_sending(post("/read", 100))
        slow = client_sending(post("/read", 15 * PROGRESS_BYTES))
        for _ in range(15):
            time.sleep(STALL_SECONDS / 5)
            clock.now += STALL_SECONDS / 5
            slow.sendall(bytes(PROGRESS_BYTES))
            with suppress(OSError):
                trickling.sendall(b" ")
        assert select.select([trickling], [], [], 15)[0]
        assert b"200 OK" in slow.recv(4096) and b"200 OK" in held.recv(4096)
        assert all(bytes_until_closed(client) < len(LARGE) for client in stalled)
    assert not caplog.records


def test_a_repeated_error_is_logged_a_few_times_a_minute(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    monkeypatch.setattr(logging, "raiseExceptions", True)
    logs.start_logging(file := tmp_path / "log")
    for port in range(1000):
        logging.error("a bad request from port %d", port, exc_info=ValueError(port))
    logging.error("something else")
    monkeypatch.setattr(logs, "REPEAT_WINDOW_SECONDS", 0)
    logging.error("a bad request from port 4000")
    logging.root.handlers[0].close()
    log = file.read_text()
    assert (log.count("ValueError"), log.count("left out")) == (logs.MAX_REPEATS, 1)
    assert "something else" in log and "port 4000" in log
