"""`threadline run`. Each client here is given the proxy, or cannot look up a name, so nothing leaves loopback."""

import asyncio
import json
import os
import shutil
import signal
import socket
import socketserver
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp
import pytest
import requests
from cryptography import x509

from bridge.follower.run.environment import proxy_variables
from bridge.follower.run.relay import Relay
from bridge.sandbox.rig import COMMAND, eventually
from tests.support import in_background, said, texts

PYTHON_CLIENTS = """
import asyncio, socket, ssl, sys, urllib.request
import aiohttp, certifi, httpx
look_up = socket.getaddrinfo
socket.getaddrinfo = lambda host, *rest, **named: look_up({"127.0.0.1": host}[host], *rest, **named)
url = "https://api.telegram.org/bot1:any/sendMessage?text="
urllib.request.urlopen(url + sys.hidden_sitecustomize)
httpx.Client(transport=httpx.HTTPTransport()).get(url + "httpx").raise_for_status()
async def main():
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=certifi.where()))
    async with aiohttp.ClientSession(connector=connector) as session:
        await session.get(url + "aiohttp", raise_for_status=True)
asyncio.run(main())
"""
NODE_CLIENTS = """
require("dns").lookup = () => process.exit(9);
const url = "https://api.telegram.org/bot1:any/sendMessage?text=", https = require("https");
fetch(url + "fetch").then(() => https.get(url + "agent", { agent: new https.Agent() }, (answer) => answer.resume()));
"""


class Running:
    """A program that only shows its environment, in which the test then makes the calls."""

    def __init__(self, rig, *options, env=None):
        program = "import json, os, signal; print(json.dumps(dict(os.environ)), flush=True); signal.pause()"
        self.process = rig.spawn(*COMMAND, "run", "bot", *options, "--", sys.executable, "-c", program, env=env)
        self.env = json.loads(eventually(lambda: rig.output_of(self.process).partition("{")[2].strip()).join("{ "))
        self.http = requests.Session()
        self.http.trust_env, self.http.verify = False, self.env["REQUESTS_CA_BUNDLE"]
        self.http.proxies = {"all": self.env["HTTPS_PROXY"]}

    def call(self, method, *, files=None, **params):
        url = f"https://api.telegram.org/bot1:from-a-config-file/{method}"
        return self.http.post(url, data=params, files=files, timeout=30).json()

    def exchange(self, request):
        proxy = urlsplit(self.env["HTTPS_PROXY"])
        login = requests.auth._basic_auth_str(proxy.username, proxy.password)
        with socket.create_connection((proxy.hostname, proxy.port), 15) as connection:
            connection.sendall(request.format(login=f"Proxy-Authorization: {login}").encode())
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read().decode()


@contextmanager
def echo_server():
    class Echo(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(self.rfile.read())

    with socketserver.TCPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_a_program_talks_in_its_thread_through_a_restart_and_leaves_nothing_behind(rig):
    standing = rig.call("addKey", name="bot")["key"]
    running = Running(rig, env={"TELEGRAM_BOT_TOKEN": rig.bot.token, "OTHER": f"tgram://{rig.bot.token}/1"})
    thread, folder = rig.chat.thread_named("bot"), Path(running.env["SSL_CERT_FILE"]).parent
    assert rig.bot.token not in json.dumps(running.env)
    assert running.env["TELEGRAM_CHAT_ID"] == str(rig.chat.id)
    assert not any(b"PRIVATE KEY" in file.read_bytes() for file in folder.iterdir() if file.is_file())
    authority = x509.load_pem_x509_certificate(Path(running.env["THREADLINE_RUN_AUTHORITY"]).read_bytes())
    permitted = authority.extensions.get_extension_for_class(x509.NameConstraints).value.permitted_subtrees
    assert permitted == [x509.DNSName("api.telegram.org")]

    content = os.urandom(3 * 2**20)
    sent = running.call("sendDocument", files={"document": ("big.bin", content)})["result"]
    assert "message_thread_id" not in sent
    path = running.call("getFile", file_id=sent["document"]["file_id"])["result"]["file_path"]
    assert running.http.get(f"https://api.telegram.org/file/bot1:x/{path}").content == content
    assert running.call("sendMessage", chat_id=rig.chat.id + 1, text="elsewhere")["error_code"] in (400, 403)
    assert running.call("addKey", name="other")["error_code"] == 403

    poll, first = in_background(running.call, "getUpdates", timeout=25), rig.leader
    os.kill(first.pid, signal.SIGKILL)
    rig.owner.say(rig.chat, "still there?", thread)
    assert poll.result(30)["result"][0]["message"]["text"] == "still there?"
    assert rig.leader.pid != first.pid

    # The second poll ends the first, and is still held when the program ends.
    offset = poll.result()["result"][0]["update_id"] + 1
    polls = [in_background(running.call, "getUpdates", offset=offset, timeout=25) for _ in range(2)]
    eventually(lambda: any(each.done() for each in polls))
    running.process.terminate()
    assert running.process.wait(15) == -signal.SIGTERM
    eventually(lambda: not folder.exists())
    answers = [f"{rig.leader.url}/bot{key}/getMe" for key in (running.env["TELEGRAM_BOT_TOKEN"], standing)]
    eventually(lambda: [requests.get(url).status_code for url in answers] == [401, 200])
    assert "Traceback" not in rig.output_of(running.process)


def test_a_send_by_get_is_not_repeated_when_the_leader_had_it_and_went_away():
    async def send():
        received = []

        async def hang_up(reader, writer):
            received.append(await reader.readuntil(b"\r\n\r\n"))
            writer.close()

        async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as leader:
            address = SimpleNamespace(url=f"http://127.0.0.1:{leader.sockets[0].getsockname()[1]}")
            async with (
                aiohttp.ClientSession() as client,
                Relay(SimpleNamespace(locate=lambda: address), "key", client).listening(socket_path, None),
                aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(socket_path))) as program,
            ):
                answer = await program.get("http://relay/bot1:any/sendMessage?text=One")
                return len(received), (await answer.json())["reason"]

    with TemporaryDirectory() as folder:
        socket_path = Path(folder, "relay")
        assert asyncio.run(send()) == (1, "commit-unknown")


def test_only_the_program_may_use_the_proxy_and_other_hosts_pass_untouched(rig, tmp_path):
    (bundle := tmp_path / "mine.pem").write_bytes(Path(requests.certs.where()).read_bytes() + b"# mine\n")
    with echo_server() as host, echo_server() as own_proxy:
        own = {"https_proxy": f"http://me:p%40ss@{own_proxy}", "no_proxy": ".org", "REQUESTS_CA_BUNDLE": str(bundle)}
        running = Running(rig, env=own)
        assert b"# mine" in Path(running.env["REQUESTS_CA_BUNDLE"]).read_bytes()
        assert running.call("getMe")["ok"]
        assert " 407 " in running.exchange(f"CONNECT {host} HTTP/1.1\r\nProxy-Authorization: Basic eDp5\r\n\r\n")
        assert " 400 " in running.exchange("GET / HTTP/1.1\r\n{login}\r\n\r\n")
        assert running.exchange(f"CONNECT {host} HTTP/1.1\r\n{{login}}\r\n\r\nany bytes").endswith("\r\n\r\nany bytes")
        plain = running.exchange(f"GET http://{host}/a?b HTTP/1.1\r\n{{login}}\r\nX: y\r\n\r\n")
        assert plain == "GET /a?b HTTP/1.1\r\nX: y\r\nConnection: close\r\n\r\n"
        handed_on = running.exchange("CONNECT other.invalid:443 HTTP/1.1\r\n{login}\r\n\r\n")
        assert handed_on == "CONNECT other.invalid:443 HTTP/1.1\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n"


@pytest.mark.parametrize("entry", ["*", "telegram.org", " .Telegram.org", "*.org", "api.telegram.org:443"])
def test_no_proxy_cannot_lead_around_the_proxy(entry):
    variables = proxy_variables({"NO_PROXY": f"localhost,{entry},example.org"}, "http://proxy", Path("relay"))
    assert variables["no_proxy"] == variables["NO_PROXY"] == "localhost,example.org"


def test_a_second_run_waits_for_the_name_or_takes_it_over(rig):
    first = Running(rig)
    remote = {"THREADLINE_URL": f"{rig.leader.url}/bot{rig.call('addKey', name='bot')['key']}"}
    second = Running(rig, "--replace", "--show-threads", env=remote)
    assert first.process.wait(15) == -signal.SIGTERM
    assert "took over" in rig.output_of(first.process)
    assert second.call("sendMessage", text="hi")["result"]["message_thread_id"] == rig.chat.thread_named("bot")
    as_guest = {"THREADLINE_URL": second.env["THREADLINE_URL"]}
    assert rig.run("run", "bot", "--", "true", env=as_guest).returncode == 0

    third = rig.spawn(*COMMAND, "run", "bot", "--", "sh", "-c", "exit 7")
    eventually(lambda: "Waiting" in rig.output_of(third))
    second.process.kill()
    second.process.wait()
    assert third.wait(15) == 7
    assert texts(rig, rig.chat.thread_named("bot")) == ["🧵 This is the thread of bot.", "hi"]


def test_the_program_has_the_streams_and_a_failure_to_start_is_explained(rig):
    done = rig.run("run", "bot", "--", "sh", "-c", "cat; yes | head -1", stdin="typed\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "typed\ny\n", "")
    assert rig.run("run", "bot", "--", "no-such-program").returncode == 127
    refused = rig.run("run", "other", "--group", "--", "echo", "ran")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "no group is paired" in refused.stderr


def test_python_libraries_that_ignore_the_variables_are_covered(rig, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.hidden_sitecustomize = 'urllib'")
    program = f'PYTHONPATH="$PYTHONPATH:{tmp_path}" "$0" -c "$1"'
    done = rig.run("run", "bot", "--", "sh", "-c", program, sys.executable, PYTHON_CLIENTS)
    assert done.returncode == 0, done.stderr
    assert texts(rig, rig.chat.thread_named("bot"))[1:] == ["urllib", "httpx", "aiohttp"]


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_nodes_fetch_and_a_librarys_own_agent_are_covered(rig):
    done = rig.run("run", "bot", "--", "node", "-e", NODE_CLIENTS)
    assert done.returncode == 0, done.stderr
    said(rig, rig.chat.thread_named("bot"), "agent")
    assert texts(rig, rig.chat.thread_named("bot"))[1:] == ["fetch", "agent"]
