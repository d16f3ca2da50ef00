import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bridge.home import Home


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path / "home")


@pytest.fixture
def server():
    """Serves `body` with `status` once `gate` is open, or else runs `script` on the raw connection."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.headers)
            server.gate.wait(10)
            with suppress(OSError):
                if server.script:
                    server.script(self.wfile)
                    return
                self.send_response(server.status)
                self.send_header("Content-Length", str(len(server.body)))
                self.end_headers()
                self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/prices.json"
        server.body = json.dumps({"demo": {"input_cost_per_token": 1}}).encode()
        server.status, server.script, server.requests = 200, None, []
        server.gate, server.closing = threading.Event(), threading.Event()
        server.gate.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.gate.set()
        server.shutdown()
