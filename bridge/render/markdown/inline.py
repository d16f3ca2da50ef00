"""Reads the code spans, links and emphasis of one block in a single pass. Whatever pairs with nothing stays as text."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from html import unescape
from html.entities import html5

from bridge.render.markdown.blocks import reference_key
from bridge.render.markdown.emphasis import Delimiter, delimiter, pair
from bridge.render.markdown.literals import literal_backslashes
from bridge.render.styled import BLANK, CODE, Look, Styled, fits, link_tag, within
from bridge.telegram.html import checked_url

_ESCAPE = r"\\[!-/:-@\[-`{-~\n]|&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z0-9]{2,31});"
_TOKEN = re.compile(
    r"(?=[\\&`*_~!\[\]<h])(?:"
    rf"(?P<escape>{_ESCAPE})|(?P<code>`+)|(?P<open>!?\[)|(?P<close>\])|(?P<autolink><https?://[^\s<>]+>)"
    r"|(?P<url>https?://[^\s<>*`\[\]\\]*[^\s<>*`\[\]\\_~.,:;!?)])"
    r"|(?P<glob>\*\*/[\w./-]++(?<=/)\*\*)"
    r"|(?P<dunder>(?<!\w)__[A-Za-z0-9]++(?:_[A-Za-z0-9]++)*+__(?!\w))|(?P<run>\*+|_+|~+))"
)
_ESCAPES = re.compile(_ESCAPE)
_BACKTICKS = re.compile("`+")
_TARGET = re.compile(
    r"\(\s*+(?:<([^<>\n]*+)>|((?:[^\s()\\]|\\.|\([^\s()]*+\))*+))"
    r"""(?:\s++(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\([^()]*+\)))?\s*+\)"""
)
_LABEL = re.compile(r"\[([^\[\]]{0,999}+)\]")
_WEB = re.compile(r"https?://|tg://|www\.", re.IGNORECASE)
# Brackets that are an index or a regex's class, as in `handlers[name](event)` and `[a-z](b|c)`.
_CODE_BRACKETS = re.compile(r"(?<=[\w\]])\[|\[\^?(?:\w-\w)++\]", re.ASCII)

# `__init__` is a name and not bold, and so is any other such word in a path, an attribute or a call.
_NAME_CONTEXT = re.compile(r"(?<=[./])|\w++(?:[(/]|\.\w)")
_DUNDERS = {
    *(name for kind in (type, int, list, property) for name in dir(kind)),
    *("__all__", "__main__", "__file__", "__path__", "__slots__", "__future__", "__version__", "__pycache__"),
    *("__enter__", "__exit__", "__aenter__", "__aexit__", "__await__", "__next__", "__getattr__", "__post_init__"),
    *("__tests__", "__mocks__", "__proto__", "__FILE__", "__LINE__"),
}


class References:
    def __init__(self, defined: Mapping[str, tuple[str, str | None]]) -> None:
        self.defined = defined
        self.used: set[str] = set()
        # One long address, cited over and over, could otherwise make a short source into a huge answer.
        self._allowance = 2**18

    def target(self, label: str) -> str | None:
        target, _ = self.defined.get(reference_key(label), ("", None))
        if not 0 < len(target) <= self._allowance:
            return None
        self._allowance -= len(target)
        self.used.add(target)
        return target


def write_inline(styled: Styled, text: str, look: Look, references: References) -> None:
    if _TOKEN.search(text):
        _InlineReader(text, references).write(styled, look)
    elif text:
        styled.write(text, look)


class _InlineReader:
    """Cuts the text into parts, and notes which tags close before each part and which open after it."""

    def __init__(self, text: str, references: References) -> None:
        self.text, self.references = text, references
        self.literal_backslashes = literal_backslashes(text)
        self.parts: list[str] = []
        self.code_parts: set[int] = set()
        self.opens: dict[int, list[str]] = {}
        self.closes: dict[int, int] = {}
        self.delimiters: list[Delimiter] = []
        # For each unclosed bracket: its token, its part, and how many delimiters came before it.
        self.brackets: list[tuple[re.Match[str], int, int]] = []
        self.backticks: dict[int, list[int]] = {}

    def write(self, styled: Styled, look: Look) -> None:
        self._read()
        looks = [look]
        for index, part in enumerate(self.parts):
            if index in self.closes:
                del looks[-self.closes[index] :]
            if part:
                styled.write(part, within(looks[-1], CODE) if index in self.code_parts else looks[-1])
            if index in self.opens:
                for tag in reversed(self.opens[index]):
                    looks.append(within(looks[-1], tag))

    def _read(self) -> None:
        text, parts, position = self.text, self.parts, 0
        while token := _TOKEN.search(text, position):
            start, end = token.span()
            if start > position:
                parts.append(text[position:start])
            kind, position = token.lastgroup, end
            if start in self.literal_backslashes:
                parts.append("\\")
                position = start + 1
            elif kind == "run":
                self._run(start, end)
            elif kind == "open":
                self.brackets.append((token, len(parts), len(self.delimiters)))
                parts.append(token[0])
            elif kind == "close":
                position = self._close_bracket(end)
            elif kind == "code":
                position = self._code(start, end)
            elif kind == "escape":
                parts.append(_unescaped(token))
            elif kind == "autolink":
                parts.append("")
                self._link(len(parts) - 1, token[0][1:-1], is_labelled=False)
            elif kind == "dunder" and token[0] not in _DUNDERS and not _NAME_CONTEXT.match(text, start):
                self._run(start, start + 2)
                position = start + 2
            else:
                parts.append(token[0])
        parts.append(text[position:])
        if self.delimiters:
            self._emphasise(0)

    def _run(self, start: int, end: int) -> None:
        if found := delimiter(self.text, start, end, len(self.parts)):
            self.delimiters.append(found)
        self.parts.append(self.text[start:end])

    def _emphasise(self, first: int) -> None:
        for opener, closer, tag in pair(self.delimiters[first:]):
            self._enclose(opener.part, closer.part, tag)
            self.parts[opener.part] = opener.character * opener.unused
            self.parts[closer.part] = closer.character * closer.unused
        del self.delimiters[first:]

    def _enclose(self, first: int, last: int, tag: str) -> None:
        self.opens.setdefault(first, []).append(tag)
        self.closes[last] = self.closes.get(last, 0) + 1

    def _code(self, start: int, end: int) -> int:
        if not self.backticks:
            self.backticks = defaultdict(list)
            for run in _BACKTICKS.finditer(self.text):
                self.backticks[len(run[0])].append(run.start())
        equals = self.backticks[end - start]
        if (index := bisect_left(equals, end)) == len(equals):
            self.parts.append(self.text[start:end])
            return end
        code = self.text[end : equals[index]]
        if "\n" in code:
            code = re.sub("\n *", " ", code)
        self.code_parts.add(len(self.parts))
        self.parts.append(code[1:-1] if code[0] == code[-1] == " " and code.strip() else code)
        return equals[index] + end - start

    def _close_bracket(self, end: int) -> int:
        if self.brackets:
            opener, part, delimiters = self.brackets.pop()
            target, after = self._target(opener, end)
            if target is not None:
                self._emphasise(delimiters)
                label = opener.end(), end - 1
                is_target = label[1] - label[0] <= len(target) + 2 and self.text[slice(*label)].strip("`") == target
                self._link(part, target, is_labelled=not is_target and not BLANK.fullmatch(self.text, *label))
                if opener[0] == "[":
                    self.brackets.clear()  # A link may hold an image, but not another link.
                return after
        self.parts.append("]")
        return end

    def _target(self, opener: re.Match[str], end: int) -> tuple[str | None, int]:
        if inline := _TARGET.match(self.text, end):
            target = inline[1] or inline[2] or ""
            if _CODE_BRACKETS.match(self.text, opener.start()) and not _WEB.match(target):
                return None, end
            return target if literal_backslashes(target) else _ESCAPES.sub(_unescaped, target), inline.end()
        if not self.references.defined:
            return None, end
        own, given = _LABEL.fullmatch(self.text, opener.end() - 1, end), _LABEL.match(self.text, end)
        if given and given[1] and (target := self.references.target(given[1])):
            return target, given.end()
        return own and self.references.target(own[1]), given.end() if given and not given[1] else end

    def _link(self, first: int, target: str, *, is_labelled: bool) -> None:
        """Makes a link of the parts after `first`. A target that Telegram would not open is shown after them."""
        parts = self.parts
        parts[first] = ""
        tag = link_tag(target) if _WEB.match(target) and checked_url(target) else ""
        is_link = tag and fits(tag)
        if not is_labelled:
            parts[first + 1 :] = [""] * (len(parts) - first - 1)
            self.code_parts.add(len(parts))
            parts.append(target)
        elif target and not is_link:
            self.code_parts.add(len(parts) + 1)
            parts += (" (", target, ")")
        if is_link:
            self._enclose(first, len(parts), tag)
            parts.append("")


def _unescaped(escape: re.Match[str]) -> str:
    if escape[0][0] == "\\":
        return escape[0][1]
    return unescape(escape[0]) if escape[0][1] == "#" else html5.get(escape[0][1:], escape[0])
