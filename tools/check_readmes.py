"""Renders real READMEs and compares each with a CommonMark parser.

    python -m tools.check_readmes [FOLDER...]

With no folder, looks in this Python's packages and in npm's global ones. Exits 1 if Telegram's own parser rejects a
chunk, if a chunk is over a limit, or if a word or a line of code is missing.
"""

import re
import shutil
import site
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from email import message_from_string
from pathlib import Path

from markdown_it import MarkdownIt

from bridge.render import render
from bridge.render.styled import BLANK
from tests import oracle

_WORD = re.compile(r"[^\W_]+")
_COMMONMARK = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def usual_folders() -> Iterator[Path]:
    yield from map(Path, site.getsitepackages([sys.prefix, sys.base_prefix]))
    if npm := shutil.which("npm"):
        yield Path(subprocess.check_output([npm, "root", "--global"], text=True).strip())
        yield Path(npm).resolve().parents[1]


def readmes(folders: list[Path]) -> dict[str, Path]:
    """Each distinct text, and where it was found."""
    found = {}
    for path in sorted(path for folder in folders for path in folder.rglob("*") if path.is_file()):
        if path.name.lower() in ("readme.md", "readme.markdown"):
            found[path.read_text("utf-8", "replace")] = path
        elif path.name == "METADATA":
            headers, _, description = path.read_text("utf-8", "replace").partition("\n\n")
            if "markdown" in message_from_string(headers).get("Description-Content-Type", ""):
                found[description] = path
    return {text: path for text, path in found.items() if not BLANK.fullmatch(text)}


def shown_by_commonmark(source: str) -> tuple[Counter[str], set[str]]:
    """The words of the prose, and the lines of the code blocks. A task's tick is no word."""
    words: Counter[str] = Counter()
    lines: set[str] = set()
    for block in _COMMONMARK.parse(source):
        if block.type in ("fence", "code_block"):
            lines.update(" ".join(line.split()) for line in block.content.splitlines())
        prose = (
            token.content if token.type in ("text", "code_inline") else "" if token.nesting else " "
            for token in block.children or ()
        )
        words.update(_WORD.findall("".join(prose).removeprefix("[x] ")))
    return words, lines


def faults(source: str) -> Iterator[str]:
    texts = []
    for chunk in render(source, "markdown"):
        try:
            text, _ = oracle.parse(chunk.params["text"])
            _, entities = oracle.parse(re.sub(r"[*_~|`\[]", ".", chunk.params["text"]), repair=True)
        except oracle.Rejection as rejection:
            yield f"rejected: {rejection}"
            continue
        if len(text) > 4096 or len(entities) > 100:
            yield f"over a limit: {len(text)} characters, {len(entities)} entities"
        texts.append(text)
    shown = " ".join("".join(texts).split())
    words, lines = shown_by_commonmark(source)
    for word in words - Counter(_WORD.findall(shown)):
        yield f"missing word: {word}"
    for line in lines:
        if line not in shown:
            yield f"missing code: {line}"


def main(arguments: list[str]) -> int:
    found = readmes([*map(Path, arguments)] or [*usual_folders()])
    failed = 0
    for source, path in found.items():
        if problems := list(faults(source)):
            failed += 1
            print(path, *problems[:5], sep="\n    ")
    print(f"{len(found)} READMEs, {sum(len(text.encode()) for text in found) / 2**20:.1f} MiB: {failed} with faults")
    return int(failed > 0 or not found)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
