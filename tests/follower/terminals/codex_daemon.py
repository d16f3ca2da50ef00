"""A stand-in for Codex's daemon and its terminals, which says what release 0.177.4 was seen to say."""

import asyncio
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from aiohttp import web

from bridge.sandbox.rig import eventually

LISTEN = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); input()"


def user_message(text, client_id="desk"):
    return {
        "type": "userMessage",
        "id": f"u-{text}",
        "clientId": client_id,
        "content": [{"type": "text", "text": text}],
    }


def agent_message(text):
    return {"type": "agentMessage", "id": f"a-{text}", "text": text}


def command(line, status="inProgress"):
    return {"type": "commandExecution", "id": line, "command": f"/bin/bash -lc '{line}'", "status": status}


def approval(number, line, thread_id="t1"):
    decisions = ["accept", {"acceptWithExecpolicyAmendment": {"execpolicy_amendment": line.split()}}, "cancel"]
    params = {
        "threadId": thread_id,
        "itemId": line,
        "command": command(line)["command"],
        "availableDecisions": decisions,
    }
    return {"id": number, "method": "item/commandExecution/requestApproval", "params": params}


def notice(method, thread_id="t1", **params):
    return {"method": method, "params": {"threadId": thread_id, **params}}


@contextmanager
def terminal_process(folder):
    """Yields it with its port."""
    (program := Path(tempfile.mkdtemp(dir=folder), "codex")).symlink_to(sys.executable)
    with subprocess.Popen([program, "-ISc", LISTEN], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process, int(process.stdout.readline())
        finally:
            process.kill()


class ScriptedDaemon:
    def __init__(self):
        self.heard, self.threads, self.ports, self.history, self.commands = [], {}, {}, {}, []
        self.loop, self._sockets = asyncio.new_event_loop(), set()

    def start_thread(self, thread_id, folder, port, **more):
        thread = {"id": thread_id, "sessionId": thread_id, "cwd": str(folder), "threadSource": "user", "model": "flat"}
        self.threads[thread_id], self.ports[thread_id] = thread | {"updatedAt": time.time()} | more, port
        self.send({"method": "thread/started", "params": {"thread": self.threads[thread_id]}})

    def send(self, *messages):
        self._run(self._broadcast(messages))

    def restart(self):
        """Returns once its clients have come back."""
        count = len(self._sockets)
        self.heard.clear()
        for socket in list(self._sockets):
            self._run(socket.close())
        eventually(lambda: len(self.calls("thread/loaded/list")) >= count)

    def calls(self, method):
        return [each["params"] for each in self.heard if each.get("method") == method]

    def called(self, method, **wanted):
        return eventually(lambda: [each for each in self.calls(method) if wanted.items() <= each.items()])[-1]

    @property
    def replies(self):
        return [each for each in self.heard if "method" not in each]

    async def serve(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        self._sockets.add(socket)
        async for frame in socket:
            message = json.loads(frame.data)
            if "method" in message and "id" in message:
                await socket.send_json({"id": message["id"]} | self._answer(message["method"], message["params"]))
            self.heard.append(message)
        self._sockets.discard(socket)
        return socket

    def _answer(self, method, params):
        thread_id = params.get("threadId")
        if method == "thread/resume" and thread_id not in self.history:
            return {"error": {"code": -32600, "message": f"no rollout found for thread id {thread_id}"}}
        results = {
            "thread/loaded/list": {"data": list(self.threads)},
            "thread/read": {"thread": self.threads.get(thread_id)},
            "mcpServerStatus/list": {
                "data": [{"name": "codex_tui", "httpOrigin": f"http://127.0.0.1:{self.ports.get(thread_id)}"}]
            },
            "thread/resume": {"initialTurnsPage": {"data": self.history.get(thread_id)}},
            "turn/start": {"turn": {"id": "phones"}},
            "thread/backgroundTerminals/list": {"data": self.commands},
        }
        return {"result": results.get(method, {})}

    async def _broadcast(self, messages):
        for socket in list(self._sockets):
            for message in messages:
                with suppress(ConnectionError):
                    await socket.send_json(message)

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(10)


@contextmanager
def scripted_daemon(codex_home):
    daemon, application = ScriptedDaemon(), web.Application()
    application.router.add_get("/", daemon.serve)
    runner = web.AppRunner(application, shutdown_timeout=0.1)
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # A socket's path is limited to about 100 bytes.
        daemon.loop.run_until_complete(runner.setup())
        daemon.loop.run_until_complete(web.UnixSite(runner, f"{short}/s").start())
        (control := codex_home / "app-server-control").mkdir(parents=True)
        (control / "app-server-control.sock").symlink_to(f"{short}/s")
        (thread := threading.Thread(target=daemon.loop.run_forever)).start()
        try:
            yield daemon
        finally:
            daemon.loop.call_soon_threadsafe(daemon.loop.stop)
            thread.join()
            daemon.loop.run_until_complete(runner.cleanup())
            daemon.loop.close()
