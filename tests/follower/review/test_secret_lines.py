"""Which lines are taken for secrets, in files and in a command's output."""

import pytest

from bridge.follower.secret_files import without_secrets
from bridge.text import redact

DIGEST = "sha256:" + "0123456789abcdef" * 4
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC/swordfishAgEAAoIBAQC7/JTUt9Us8cKj"
OUTPUT = ""


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("run.sh", "  export DB_PASSWORD=swordfish"),
        ("run.sh", "curl -H 'Authorization: Bearer swordfish123'"),
        ("Dockerfile", "ENV DB_PASSWORD=swordfish"),
        ("settings.py", 'SECRET_KEY = "django-insecure-swordfish"'),
        ("settings.py", 'api_key: str = "swordfish1"'),
        ("main.go", 'token := "swordfish1"'),
        ("bot.py", f"Bot('1234567890:swordfish{'A' * 26}')"),
        ("db.yml", "password:     swordfish"),
        (OUTPUT, "password: swordfish"),
        (OUTPUT, "+DB_PASSWORD=swordfish"),
        (OUTPUT, "./.env:3:DB_PASSWORD=swordfish"),
        (OUTPUT, f"-{KEY_LINE}"),
        (OUTPUT, f"id_rsa:2:{KEY_LINE}"),
        (OUTPUT, f"     2\t{KEY_LINE}"),
    ],
)
def test_a_secret_is_hidden_however_its_line_is_laid_out(path, line):
    assert "swordfish" not in next(without_secrets(path, [line]))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("uv.lock", f'hash = "{DIGEST}"'),
        ("main.tf", "arn:aws:sqs:eu-west-1:123456789012:orders-dead-letter-queue"),
        ("settings.py", 'SECRET_KEY = os.environ["SECRET_KEY"]'),
        ("settings.py", "    configure(API_KEY=read_key())"),
        ("run.sh", 'curl -H "Authorization: Bearer $API_TOKEN"'),
        (OUTPUT, "tax.py:120:calculate_the_rounded_total(price)"),
        (OUTPUT, "token = read_token()"),
    ],
)
def test_what_is_no_secret_stays(path, line):
    assert next(without_secrets(path, [line])) == line


def test_a_digest_is_no_bot_token():
    assert redact(DIGEST) == DIGEST
