import os
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.errors import ThreadlineError
from bridge.follower import received_files
from bridge.follower.agents.acp import acp_json
from bridge.follower.agents.incoming import transcriber
from bridge.follower.agents.incoming.prompts import Prompt, PromptReader
from bridge.follower.agents.incoming.transcriber import Transcriber
from tests.pictures import picture_as

VOICE = {"voice": {"file_id": "spoken words"}}


def download(file_id):
    if file_id == "huge":
        raise ThreadlineError("file is too big")
    return file_id.encode()


@pytest.fixture
def read(tmp_path):
    def read(*messages, command=()):
        return PromptReader(download, tmp_path, Transcriber(command, tmp_path, os.environ)).read(list(messages))

    return read


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        (
            [{"text": "is it true?"}, {"text": "news", "forward_origin": {"chat": {"title": "Daily"}}}],
            "is it true?\n\n[Forwarded from Daily]\nnews",
        ),
        ([{"text": "why?", "reply_to_message": {"text": "a\nb"}}], "[In reply to]\n> a\n> b\n\nwhy?"),
        ([{"text": "why?", "reply_to_message": {"text": "a b"}, "quote": {"text": "b"}}], "[In reply to]\n> b\n\nwhy?"),
        (
            [{"text": "why?", "reply_to_message": VOICE}],
            "[In reply to]\n> (an attachment that could not be read)\n\nwhy?",
        ),
        (
            [{"text": "why?", "reply_to_message": {"text": "Diff of fix\n+ a\n+ b"}, "quote": {"text": "+ b"}}],
            "[In reply to]\n> Diff of fix\n> + b\n\nwhy?",
        ),
        ([{"text": "hi", "reply_to_message": {"forum_topic_created": {}}}], "hi"),
        ([{"text": "/compact", "reply_to_message": {"text": "a"}}], "/compact"),
        ([{"text": "/compact", "via_bot": {"username": "gif"}}], "[Sent via @gif]\n/compact"),
        ([{"text": "$init"}], "[Message]\n$init"),
        ([{"location": {"latitude": 1}}], '[location: {"latitude": 1}]'),
        ([{"sticker": {"emoji": "👍"}}], "[sticker: 👍]"),
        (
            [
                {
                    "text": "😀 seeab",
                    "entities": [
                        {"type": "text_link", "offset": 3, "length": 3, "url": "https://example.test"},
                        {"type": "code", "offset": 6, "length": 2},
                    ],
                }
            ],
            "😀 [see](https://example.test)`ab`",
        ),
    ],
)
def test_the_prompt_holds_all_that_the_user_saw(read, messages, text):
    assert read(*messages).text == text


@pytest.mark.parametrize(
    ("message", "command", "problem"),
    [
        ({"document": {"file_id": "huge", "file_name": "a.zip"}, "caption": "see"}, (), "a.zip could not be fetched"),
        ({"story": {}}, (), "cannot be passed on"),
        (VOICE | {"caption": "listen"}, (), "No transcriber is set"),
        (VOICE, ("no-such-program",), "could not be run"),
        (VOICE, ("true",), "heard no words"),
        (VOICE, ("sh", "-c", "echo half; echo 'no model' >&2; exit 2"), "exited with status 2: no model"),
        (VOICE, ("sh", "-c", "exec sleep 60"), "took over"),
    ],
)
def test_the_agent_is_never_given_less_than_was_sent(read, monkeypatch, message, command, problem):
    monkeypatch.setattr(transcriber, "TRANSCRIBE_SECONDS", 0.05 if problem == "took over" else 10)
    with pytest.raises(ThreadlineError, match=problem):
        read(message, command=command)


def test_an_agent_cannot_take_a_caption_or_a_transcript_for_a_command(read):
    assert read({"photo": [{"file_id": "a"}], "caption": "/logout"}).text.startswith("[Message]\n/logout\n")
    assert read({"voice": {"file_id": "/logout"}}, command=("cat",)).text == "[Message]\n/logout"


def test_the_transcriber_gets_no_shell(read):
    assert read(VOICE, command=("cat",)) == Prompt("spoken words", (), ("spoken words",))
    [transcript] = read(VOICE, command=("echo", "$HOME;", "in={file}")).transcripts
    assert re.fullmatch(r"\$HOME; in=/.*/voice.ogg", transcript)


@given(st.text(max_size=300) | st.text("./\\-a é", max_size=300))
def test_any_name_becomes_a_safe_one(given_name):
    name = received_files.safe_name(given_name)
    assert re.match(r"\w", name) and len(name.encode()) < 255
    assert all(each in "._-\u200c\u200d" or unicodedata.category(each)[0] in "LNM" for each in name)


@pytest.mark.parametrize("name", ["रिपोर्ट.pdf", "ที่นี่.txt", "re\u0301sume\u0301.doc", "نامه\u200cها.pdf", "हिन्दी" * 8])
def test_a_name_in_any_script_is_kept(name):
    assert received_files.safe_name(name) == name


@pytest.mark.parametrize(
    ("name", "content", "mime_type"),
    [
        ("a.png", picture_as("JPEG"), "image/jpeg"),
        ("a.jpg", picture_as("WEBP"), "image/webp"),
        ("file", picture_as("PNG"), "image/png"),
        ("a.png", b"<p>Not found</p>", "text/plain"),
        ("a.png", b"\x81\x82\x83", "application/octet-stream"),
        ("a.csv", b"BM,GIF89a", "text/csv"),
        ("a.zip", b"PK\3\4\x14\0\0\0", "application/zip"),
        ("a.txt", b"", "text/plain"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_type_comes_from_the_bytes(tmp_path, name, content, mime_type):
    assert received_files.save(tmp_path, name, content).mime_type == mime_type


def test_files_keep_their_names_and_are_discarded_when_old(tmp_path):
    old, new = (received_files.save(tmp_path, "résumé.tar.gz", content) for content in (b"old", b"new"))
    os.utime(old.path.parent, (0, 0))
    received_files.discard_old(tmp_path)
    assert (new.path.name, new.path.read_bytes(), old.path.exists()) == ("résumé.tar.gz", b"new", False)


def test_a_file_is_given_in_the_richest_form_that_the_agent_takes(tmp_path):
    contents = {"a.png": picture_as("PNG"), "a.txt": b"words", "a.bin": b"\xff", "big.txt": b"a" * 2**17}
    prompt = Prompt("see", tuple(received_files.save(tmp_path, name, content) for name, content in contents.items()))

    def kinds(**capabilities):
        return [block["type"] for block in acp_json.prompt_blocks(prompt, capabilities)[1:]]

    assert kinds(image=True, embeddedContext=True) == ["image", "resource", "resource_link", "resource_link"]
    assert kinds() == ["resource_link"] * 4
