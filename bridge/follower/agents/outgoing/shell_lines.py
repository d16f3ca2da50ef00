"""Breaks a shell command after its operators. A shell would read the result exactly as it reads the command.

It is no parser: from the first thing that it does not know, such as a here-document, the rest is left as it is.
"""

import re

# About what a phone shows on one line.
NARROW = 32

_GROUP = r"""\([^()'"`\\\#<\n]*+\)"""
_VARIABLE = r"\$\{\w++\}"
_TOKEN = re.compile(
    rf"""
    (?P<operator>&&|\|\||\|&|\||;(?![;&])|&(?!>))[ \t]*+
    | \\.
    | '[^']*+'
    | \$'(?:\\.|[^'\\])*+'
    | "(?:\\.|\${_GROUP}|{_VARIABLE}|\$(?![({{\[])|[^"\\$`])*+"
    | {_GROUP} | {_VARIABLE} | \$\$ | \$(?![{{\['\\])
    | [<>]& | >\| | &> | > | <(?![<\\])
    | (?!case\b)[^\s\\'"`$()<>&|;\#\[]++
    | \[(?!\[)(?<!\w\[) | \s
    """,
    re.VERBOSE | re.DOTALL,
)
# A break would add an empty line, or cut what a backslash joins.
_NO_BREAK_BEFORE = ("", "\n", "\\")


def broken_at_operators(command: str) -> list[str]:
    """The pieces to put on lines of their own. Only the blanks between them are left out."""
    if len(command) <= NARROW:
        return [command]
    pieces, start, position = [], 0, 0
    while token := _TOKEN.match(command, position):
        position = token.end()
        if token["operator"] and command[position : position + 1] not in _NO_BREAK_BEFORE:
            pieces.append(command[start : token.end("operator")])
            start = position
    return [*pieces, command[start:]]
