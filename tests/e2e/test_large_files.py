"""Files pass through every process a block at a time."""

import io
import os
import re
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.client.snapshots import BLOCK_BYTES as SNAPSHOT_BLOCK_BYTES
from bridge.errors import ThreadlineError
from bridge.follower.sendable import open_sendable
from bridge.home import Home
from bridge.http_client.body import BLOCK_BYTES, RequestBody
from tests.support import StockBot

MIB = 2**20
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads a process's peak memory from /proc")


def peak_bytes(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@contextmanager
def allocating_under(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


@needs_proc
def test_the_leader_holds_no_upload_or_download_in_memory(rig):
    content, name = os.urandom(19 * MIB), "रिपोर्ट 報告.bin"
    bots = [StockBot.add(rig, each) for each in ("one", "two")]
    before = peak_bytes(rig.leader.pid)

    def there_and_back(bot):
        document = bot.request("sendDocument", files={"document": (name, content)}).json()["result"]["document"]
        path = bot.call("getFile", file_id=document["file_id"])["file_path"]
        return document["file_name"], bot.download(path).content == content

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(there_and_back, bots)) == [(name, True)] * 2
    assert peak_bytes(rig.leader.pid) - before < len(content)


@needs_proc
def test_send_holds_no_file_in_memory_and_still_reads_a_pipe(rig, tmp_path):
    def peak_of_sending(size):
        (file := tmp_path / f"{size}.bin").write_bytes(bytes(size))
        report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
        program = f"{report}; from bridge.cli import main; main()"
        process = rig.spawn(sys.executable, "-c", program, "send", "--file", str(file))
        assert process.wait() == 0
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", rig.output_of(process))[1])

    assert peak_of_sending(16 * MIB) - peak_of_sending(1) < 8 * MIB
    assert rig.run("send", "--file", "/dev/stdin", stdin="piped").returncode == 0
    assert [content for _, content in rig.bot.calls_to("sendDocument")[-1].params.files.values()] == [b"piped"]


def test_mcp_checks_a_file_for_tokens_without_holding_it(tmp_path):
    home, file, token = Home.at(tmp_path / "home"), tmp_path / "log", b"1234567:" + b"a" * 35
    file.write_bytes(bytes(8 * MIB))
    with allocating_under(2 * MIB):
        open_sendable(file, home).close()
    for before_the_boundary in range(len(token) + 2):
        padding = b" " * (SNAPSHOT_BLOCK_BYTES - before_the_boundary)
        for ending in (b"", b" "):
            file.write_bytes(padding + token + ending)
            with pytest.raises(ThreadlineError, match="bot token"):
                open_sendable(file, home)
        file.write_bytes(padding + token + b"longer")
        open_sendable(file, home).close()


SIZES = st.integers(0, 300) | st.integers(BLOCK_BYTES - 400, BLOCK_BYTES + 10)


@settings(max_examples=200)
@given(st.text(), st.lists(st.tuples(st.text(min_size=1), SIZES), min_size=1, max_size=3))
def test_a_streamed_form_is_the_one_that_requests_builds_and_has_left_only_at_its_last_block(caption, uploads):
    def files():
        return {f"file{index}": (name, io.BytesIO(b"x" * size)) for index, (name, size) in enumerate(uploads)}

    body = RequestBody({"caption": caption, "chat_id": 1}, files())
    blocks, has_left = zip(*((block, body.has_left) for block in body), strict=True)
    whole = requests.Request("POST", "http://127.0.0.1", data={"caption": caption, "chat_id": 1}, files=files())
    whole = whole.prepare()
    ours, theirs = (each.headers["Content-Type"].partition("=")[2].encode() for each in (body, whole))
    assert b"".join(blocks).replace(ours, theirs) == whole.body
    assert body.headers["Content-Length"] == whole.headers["Content-Length"]
    assert has_left == (False,) * (len(blocks) - 1) + (True,)


def test_a_file_that_changes_size_never_breaks_the_announced_length(tmp_path):
    (file := tmp_path / "log").write_bytes(b"old")
    with file.open("rb", buffering=0) as stream:
        body = RequestBody({}, {"file": ("log", stream)})
        file.write_bytes(b"old and new")
        assert len(b"".join(body)) == int(body.headers["Content-Length"])

        body = RequestBody({}, {"file": ("log", stream)})
        file.write_bytes(b"")
        with pytest.raises(ThreadlineError, match="cut short"):
            list(body)
        assert not body.has_left
