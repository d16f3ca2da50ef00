"""Shows a patch under a title: in the chat if it is small, and otherwise as a page with a summary in the chat."""

from html import escape

from msgspec import Struct

from bridge.cards.redaction import cut
from bridge.follower.review.diff_page import counts, diff_page, totals
from bridge.follower.review.patches import FileDiff, Line, Patch, read_patch
from bridge.protocol.views import View
from bridge.text import plural, visible

PAGE_NAME = "diff.html"
# About a phone's screen, after wrapping.
MAX_CHAT_ROWS = 45
MAX_LISTED_FILES = 10
MAX_PATH = 120
# A block that is any wider scrolls sideways on a phone.
COLUMNS = 35
CONTINUED = "↳"


class ShownDiff(Struct, frozen=True):
    """To be sent as `client.post(shown.view, file=shown.file)`."""

    view: View
    file: tuple[str, bytes] | None = None


def show_diff(title: str, patch_text: str) -> ShownDiff:
    """The title is plain text, and the patch is from `git diff` with `patches.PATCH_OPTIONS`."""
    patch = read_patch(patch_text)
    heading = f"<b>{escape(visible(title))}</b> · {totals(patch)}"
    if patch.file_count <= MAX_LISTED_FILES and sum(len(file.lines) for file in patch.files) <= MAX_CHAT_ROWS:
        blocks = [_rows(file.lines) for file in patch.files]
        if sum(map(len, blocks)) <= MAX_CHAT_ROWS:
            return ShownDiff(View("\n\n".join([heading, *map(_in_chat, patch.files, blocks)]), "html"))
    page = diff_page(visible(title), patch)
    return ShownDiff(View(f"{heading}\n{file_list(patch)}", "html"), (PAGE_NAME, page.encode()))


def file_list(patch: Patch) -> str:
    """As Telegram's HTML."""
    return listed([_file_line(file) for file in patch.files[:MAX_LISTED_FILES]], patch.file_count)


def listed(lines: list[str], file_count: int) -> str:
    """The first few, with a count of the rest."""
    shown = lines[:MAX_LISTED_FILES]
    more = file_count - len(shown)
    return "\n".join([*shown, f"and {plural(more, 'more file')}"] if more else shown)


def _in_chat(file: FileDiff, rows: list[str]) -> str:
    block = escape("\n".join(rows))
    return _file_line(file) + (f'\n<pre><code class="language-diff">{block}</code></pre>' if rows else "")


def _file_line(file: FileDiff) -> str:
    path = file.path if len(file.path) <= MAX_PATH else f"…{file.path[-MAX_PATH:]}"
    notes = f"<i>{escape(cut(', '.join(file.notes), MAX_PATH))}</i>" if file.notes else ""
    return " ".join(filter(None, (f"<code>{escape(path)}</code>", counts(file.added, file.removed), notes)))


def _rows(lines: list[Line]) -> list[str]:
    """Wrapped here, since Telegram colours a block but does not wrap it. Shared indentation is left out."""
    texts = [line.text.expandtabs(4) for line in lines]
    indents = (
        len(text) - len(text.lstrip(" ")) for line, text in zip(lines, texts, strict=True) if line.number and text
    )
    indent = min(indents, default=0)
    rows: list[str] = []
    for index, (line, text) in enumerate(zip(lines, texts, strict=True)):
        if line.sign == "@":
            rows.append(f"@@ line {lines[index + 1].number} @@" if index + 1 < len(lines) else "@@")
        else:
            rows += _wrapped(line.sign, text[indent:] if line.number else text)
    return rows


def _wrapped(sign: str, text: str) -> list[str]:
    rows, row = [], f"{sign} {text}"
    while len(row) > COLUMNS:
        end = row.rfind(" ", COLUMNS // 2, COLUMNS) + 1 or COLUMNS
        rows.append(row[:end])
        row = f"{sign} {CONTINUED} {row[end:]}"
    return [*rows, row]
