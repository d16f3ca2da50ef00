"""An agent's text inside a question, as HTML. It is always in a quote or in code, and our own words never are."""

import re
from collections import Counter
from html import escape, unescape

from bridge.render.names import with_names_in_code
from bridge.render.styled import QUOTE, Styled, within
from bridge.render.tags import to_html
from bridge.text import visible

# Code wraps, so a line break that the text really has is marked.
LINE_BREAK = "↵"
# A block that is any wider scrolls sideways on a phone.
MAX_BLOCK_COLUMNS = 36

_LINK = re.compile(r'<a href="(.*)">')
# Markup whose letters are not meant to be read.
_LETTERED_MARKUP = re.compile(r"\[[xX]\](?= )|&(?:#x[\da-fA-F]{1,6}|amp|lt|gt|quot|nbsp);|<br ?/?>")


def as_code(text: str) -> str:
    return f"<code>{escape(visible(text))}</code>"


def as_command(pieces: list[str]) -> str:
    return as_code("\n".join(visible(piece, LINE_BREAK).replace("\n", f"{LINE_BREAK}\n") for piece in pieces))


def as_diff(lines: str) -> str:
    """Only a block has colours."""
    if max(map(len, visible(lines).expandtabs().split("\n"))) > MAX_BLOCK_COLUMNS:
        return as_code(lines)
    return f'<pre><code class="language-diff">{escape(visible(lines))}</code></pre>'


def as_quote(text: str) -> str:
    return quoted(Styled(text))


def markdown_as_quote(source: str) -> str:
    """Each link shows its address. Markdown that would lose any of its words is shown as it was written."""
    from bridge.render.markdown import from_markdown  # On first use, since the parser is slow to load.

    rendered, shown, languages = from_markdown(visible(source)).styled, Styled(), ""
    runs = list(rendered.runs(0, len(rendered.text)))
    for (start, end, look), following in zip(runs, [*(look for _, _, look in runs[1:]), ()], strict=False):
        words = rendered.text[start:end]
        for tag in look:
            if (link := _LINK.fullmatch(tag)) and tag not in following and unescape(link[1]) != words:
                words += f" ({unescape(link[1])})"
            languages += tag.partition("language-")[2]
        shown.write(words, tuple(tag for tag in look if not _LINK.fullmatch(tag)))
    lost = _letters(_LETTERED_MARKUP.sub("", source)) - _letters(shown.text + languages)
    return as_quote(source) if lost or not shown.text.strip() else quoted(shown)


def quoted(styled: Styled) -> str:
    styled, result = with_names_in_code(styled), Styled()
    for start, end, look in styled.runs(0, len(styled.text)):
        result.write(visible(styled.text[start:end]), within(look, QUOTE))
    return to_html(result, 0, len(result.text))


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalpha, text))
