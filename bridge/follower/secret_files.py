"""Which files are secret as a whole, and which parts of any other file are."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import tee
from pathlib import PurePath

from bridge.cards.redaction import HIDDEN, hide_keys

_SECRET_NAMES = (
    *(".env", ".env.*", ".env-*", "*.env", ".envrc", ".dev.vars", "*.tfvars", "*.tfvars.json", "*.tfstate*"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "kubeconfig", "auth.json", "service[-_]account*.json"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", "client_secret*.json"),
)
_SECRET_STEMS = ("secret", "secrets", "credentials")
_SECRET_FOLDERS = (".ssh", ".gnupg", ".aws", ".kube", ".secrets")
_PUBLIC_SUFFIXES = (".example", ".sample", ".template", ".dist", ".pub")
_SETTINGS_SUFFIXES = (".cfg", ".conf", ".ini", ".json", ".properties", ".toml", ".yaml", ".yml")

_SECRET_WORD = r"(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret)[_-]?key)"
_SECRET_CONSTANT = _SECRET_WORD.upper()
# As in `"token": `, `token := ` and `token: str = `.
_IS = r"""["']?(?:: \w{1,20})?[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40}"""
# Not a reference to one that is kept elsewhere, nor code that fetches one.
_VALUE = r"""(?![${<\[]|[\w.]{1,80}[(\[])[^\s"']{6,}"""
_WITH_DIGIT = r"""(?=[^\s"']{0,200}\d)"""
# In code only a literal is a secret: `token = read` is not. The first group of each is the part that stays.
_LITERALS = (
    re.compile(r"(://[^\s/:@]{0,100}:)(?![${<])[^\s/]{1,200}(?=@)"),
    re.compile(rf"(?i)(\bbearer ){_WITH_DIGIT}[\w.~+/=-]{{12,}}"),
    re.compile(rf"""(?i)({_SECRET_WORD}{_IS}["']){_WITH_DIGIT}{_VALUE}"""),
    re.compile(rf"""({_SECRET_CONSTANT} {{1,40}}= ["'])(?![A-Z_]+["']){_VALUE}"""),
    # A variable, also after `export`, a diff's sign or grep's file name.
    re.compile(rf"""((?<![\w(])[A-Z0-9_]{{0,60}}(?:{_SECRET_CONSTANT}|_KEY|_PASS)=["']?){_VALUE}"""),
    re.compile(rf"""^((?:export )?{_SECRET_WORD}=["']?){_VALUE}"""),
)
_SETTING = re.compile(rf"""(?i)({_SECRET_WORD}{_IS}["']?)(?![\^~]?\d+\.\d){_VALUE}""")
_BOT_TOKEN = re.compile(r"(?<=[0-9]{6}:)[\w-]{35}(?![\w-])")
# These spare most lines of a large file the patterns, which are slow.
_HINTS = ("://", "pass", "secret", "token", "key", "bearer")
_SHORTEST_SECRET = 8
# A diff may show the middle of a private key, without the line that says what it is. A program's output may
# put a sign, a line's number or a file's name before it.
_BASE64_LINE = re.compile(r"""(?:-| *\d+\t|\S{1,200}:)?[\s"']*([A-Za-z0-9+/]+=*)(?:\\n)?[\s"',+\\]*""")
_KEY_BODY = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z]).{60,}")


def is_secret_file(path: str | PurePath) -> bool:
    """By its name alone."""
    path = PurePath(str(path).lower())
    if path.suffix in _PUBLIC_SUFFIXES:
        return False
    return (
        any(fnmatchcase(path.name, pattern) for pattern in _SECRET_NAMES)
        or any(folder in path.parts for folder in _SECRET_FOLDERS)
        or (path.stem.lstrip(".") in _SECRET_STEMS and path.suffix in ("", ".txt", *_SETTINGS_SUFFIXES))
    )


def without_secrets(path: str | PurePath, lines: Iterable[str]) -> Iterator[str]:
    """One line for each line. The path is empty for a program's output, which may quote any file."""
    # In a file of settings a value needs no quotes.
    may_be_settings = not path or PurePath(path).suffix.lower() in _SETTINGS_SUFFIXES
    patterns = (*_LITERALS, _SETTING) if may_be_settings else _LITERALS
    is_in_key = False
    for line in lines:
        encoded = _BASE64_LINE.fullmatch(line)
        is_in_key = bool(encoded and (is_in_key or _KEY_BODY.match(encoded[1])))
        yield HIDDEN if is_in_key else _hidden(line, patterns)


def _hidden(line: str, patterns: Iterable[re.Pattern[str]]) -> str:
    if len(line) < _SHORTEST_SECRET:
        return line
    line, lowered = _BOT_TOKEN.sub(HIDDEN, hide_keys(line)), line.lower()
    if any(hint in lowered for hint in _HINTS):
        for pattern in patterns:
            line = pattern.sub(rf"\1{HIDDEN}", line)
    return line


def first_secret_line(path: str | PurePath, lines: Iterable[bytes]) -> int | None:
    """The number of the first line that `without_secrets` would change."""
    originals, copies = tee(line.decode("latin-1") for line in lines)
    pairs = zip(originals, without_secrets(path, copies), strict=True)
    return next((number for number, (line, shown) in enumerate(pairs, 1) if line != shown), None)
