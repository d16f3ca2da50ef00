import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cards.events import Note, Post, Text, Tool
from bridge.cards.redaction import scrub

SECRET = "Zq8" * 8


@pytest.mark.parametrize(
    "template",
    [
        *("sk-{}", "sk-ant-api03-{}", "ghp_{}", "github_pat_{}", "xoxb-{}", "AIza{}", "123456789:{}", "{0}{0}"),
        *("eyJhbGciOiJI.{}.abc", "Authorization: Basic {}", "Bearer {}", "https://me:{}@example.com/x"),
        *("password={}", "OPENAI_API_KEY='a {}'", '"token": "{}"', "?api_key={}&x=1", "--password {}"),
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_are_hidden_wherever_they_are(template):
    text = f"use {template.format(SECRET)} now"
    for shown in (scrub(Text(text)).text, scrub(Tool("t", reason=text)).reason, scrub(Note(text)).text):
        assert "Zq8" not in shown and shown.startswith("use ") and shown.endswith(" now")


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b at 12:30:45",
        "the task-management-dashboard used 500 tokens: fine",
        "see https://example.com/Docs/Version2/GettingStarted/Installation/Linux",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert scrub(Text(text)).text == text


@given(st.integers(470, 510))
def test_cutting_never_leaves_part_of_a_secret(start):
    shown = scrub(Text("x" * start + f" sk-{SECRET} and more")).text
    assert "Zq" not in shown and len(shown) <= 500


def test_a_post_loses_certain_secrets_but_keeps_its_code():
    assert scrub(Post(f"token = read()\nsk-{SECRET}")).text == "token = read()\n<redacted>"


def test_a_row_is_one_printable_line():
    assert scrub(Text(" a\r\n\x1b[2Jb \ud83d")).text == "a \ufffd[2Jb \ufffd"
