"""The leader's peak memory under large files, and how it fares beside stalled clients. Needs Linux, for /proc.

Eight followers each upload 49 MiB at once, and then each download 20 MiB at once. The figure is the kernel's high-water
mark of the leader's resident memory.

Then a leader that may open 256 files gets 300 clients that send nothing, half a header or half a body, or that idle
after one request. A real call is timed while they are there, and they are left until the leader has ended them all.
"""

import os
import re
import resource
import socket
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

from bridge.http_client.endpoint import Endpoint
from bridge.sandbox import Sandbox
from bridge.sandbox.rig import COMMAND, UNPACED, Rig, eventually
from tools.measuring import key_for, paired_rig, seconds_of, show

FOLLOWERS = 8
UPLOAD_BYTES = 49 * 2**20
DOWNLOAD_BYTES = 20 * 2**20
TARGET_MIB = 100
STALLED_CLIENTS = 300


def peak_mebibytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def upload(url, file):
    with file.open("rb") as stream:
        files = {"document": (file.name, stream)}
        return Endpoint(url).post("/sendDocument", {}, files=files, timeout=300)[1]["result"]["document"]["file_id"]


def download(url, file_id):
    path = Endpoint(url).post("/getFile", {"file_id": file_id}, timeout=60)[1]["result"]["file_path"]
    return Endpoint(url.replace("/bot", "/file/bot")).get(f"/{path}", timeout=60)[1]


def large_files():
    with paired_rig(raw_call_wait=300) as rig, ThreadPoolExecutor(FOLLOWERS) as pool:
        urls = [key_for(rig, f"follower{number}")[0] for number in range(FOLLOWERS)]
        file = rig.home.state / "large.bin"
        show("The leader's memory at rest", f"{peak_mebibytes(rig.leader.pid):.0f} MiB")
        file.write_bytes(os.urandom(UPLOAD_BYTES))
        list(pool.map(upload, urls, [file] * FOLLOWERS))
        show(
            f"Its peak with eight uploads of 49 MiB (target {TARGET_MIB})", f"{peak_mebibytes(rig.leader.pid):.0f} MiB"
        )
        file.write_bytes(content := os.urandom(DOWNLOAD_BYTES))
        file_ids = [upload(url, file) for url in urls]
        assert all(each == content for each in pool.map(download, urls, file_ids))
        show("And after eight downloads of 20 MiB", f"{(peak := peak_mebibytes(rig.leader.pid)):.0f} MiB")
    return peak < TARGET_MIB


def stalled_clients():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with ExitStack() as stack:
        folder, sandbox = stack.enter_context(tempfile.TemporaryDirectory()), stack.enter_context(Sandbox())
        rig = stack.enter_context(Rig(sandbox, Path(folder), sandbox.add_bot(), **UNPACED))
        rig.spawn("sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *COMMAND, "leader")
        eventually(lambda: rig.leader)
        rig.pair()
        url = urlsplit(key_for(rig, "bot")[0])
        head = f"POST {url.path}/getMe HTTP/1.1\r\nHost: leader\r\nContent-Type: application/json\r\n"
        stalls = ["", head, f"{head}Content-Length: 9\r\n\r\n{{", f"{head}Content-Length: 2\r\n\r\n{{}}"]
        logged, began, clients = rig.home.log_file.stat().st_size, time.monotonic(), []
        for number in range(STALLED_CLIENTS):
            clients.append(stack.enter_context(socket.create_connection((url.hostname, url.port), timeout=60)))
            clients[-1].sendall(stalls[number % len(stalls)].encode())
        show("A post among 300 stalled clients", f"{seconds_of(rig.call, 'sendPost', text='hello'):.1f} s")
        for client in clients:
            with suppress(ConnectionResetError):
                while client.recv(4096):
                    pass
        show("The last of them is ended after", f"{time.monotonic() - began:.0f} s")
        show("Logged meanwhile", f"{rig.home.log_file.stat().st_size - logged} bytes")


if __name__ == "__main__":
    is_on_target = large_files()
    stalled_clients()
    sys.exit(not is_on_target)
