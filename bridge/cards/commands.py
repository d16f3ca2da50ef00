"""Cuts a tool's command or title down to the parts that are known to be harmless.

No pattern finds every password, so this works the other way round. A command is read from the left, and at the first
word that is not known to be a program, a subcommand, a switch or a path, the rest of it becomes `…`.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from bridge.cards.programs import ALSO_WORDS, ARGUMENTS, SWITCHES, Takes

HIDDEN = "…"
MAX_READ = 2000

_SEPARATORS = ("&&", "||", "|", ";", "\n")
# A quote that is never closed runs to the end.
_TOKEN = re.compile(r"""&&|\|\||[|;\n]|(?:\\.|'[^']*+'?|"(?:\\.|[^"\\])*+"?|&(?!&)|[^\s|;&])++""", re.DOTALL)
# After one of these, a separator may belong to something other than the shell.
_NESTING = re.compile(r"<<|[`({]|^#")
_PATH = re.compile(r"(?:[\w./~*][\w./~*+-]*+)(?:::\w++)*+")
_FLAG = re.compile(r"--[a-z][a-z-]{0,30}(?:=|\Z)|-[A-Za-z]")
_CAPITALISED = re.compile(r"[A-Z][a-z]+")
_PLAIN_WORD = re.compile(r"[a-z][a-z_./]*")
_SIGN_OF_A_COMMAND = re.compile(
    r"""
        (?<![\w-])--?[A-Za-z][\w-]*+(?![= ]<)     # a flag, unless its value is already <redacted>
      | (?<!\S)[A-Z][A-Z0-9_]*+=[^\s<]            # a variable, likewise
      | \s(?:\|\|?|&&|<<+)\s | \$\(               # the shell's operators
      | (?<!\S)`[\w./-]++\                        # several words in backticks
      | \A\./
    """,
    re.VERBOSE,
)


def harmless_command(command: str, *, starts_with_program: bool = True) -> str:
    """The first word is shown even if it is no known program, unless `starts_with_program` is false."""
    shown: list[str] = []
    words: list[str] = []
    for token in (*_TOKEN.findall(command[:MAX_READ].strip("` \n")), ";"):
        if token not in _SEPARATORS:
            words.append(token)
        elif words:
            shown += _harmless_words(words, any_program=starts_with_program and not shown)
            if any(_NESTING.search(word) for word in words if word[0] not in "'\""):
                return " ".join(shown)
            shown.append(";" if token == "\n" else token)
            words = []
    return " ".join(shown[:-1])


def holds_command(sentence: str) -> bool:
    first = _program(sentence.partition(" ")[0])
    is_program = first.islower() and first in ARGUMENTS and first not in ALSO_WORDS
    return is_program or bool(_SIGN_OF_A_COMMAND.search(sentence))


def harmless_sentence(sentence: str) -> str:
    """For one that holds a command. The plain words before that are kept."""
    words = sentence[:MAX_READ].strip().split(" ")
    prose = list(takewhile(lambda word: word.rstrip(",.:").isalpha() and word not in ARGUMENTS, words))
    command = harmless_command(" ".join(words[len(prose) :]), starts_with_program=not prose)
    return " ".join([*prose, command]).strip()


def _harmless_words(words: list[str], *, any_program: bool) -> Iterator[str]:
    # Gemini titles an edit `path: old => new`.
    first = words[0].removesuffix(":")
    program = _program(first)
    if not (_PATH.fullmatch(first) and (any_program or program in ARGUMENTS)):
        yield _flag_name(words[0], is_last=len(words) == 1) if any_program else HIDDEN
        return
    yield first
    takes = _what_follows(words[0])
    for position, word in enumerate(words[1:], 1):
        if f"{program} {word}" in ARGUMENTS:
            program = f"{program} {word}"
            takes = ARGUMENTS[program]
        elif takes in (Takes.COMMAND, Takes.WORDS) and _program(word) in ARGUMENTS:
            yield from _harmless_words(words[position:], any_program=False)
            return
        elif _is_taken(word, takes):
            takes = takes if takes in (Takes.PATHS, Takes.WORDS) else Takes.UNKNOWN
        elif not _is_switch(word, program):
            yield _flag_name(word, is_last=position == len(words) - 1)
            return
        yield word


def _program(word: str) -> str:
    return word.rpartition("/")[2]


def _what_follows(first: str) -> Takes:
    """A program's name has no capital, so an unknown word with one starts a sentence."""
    return ARGUMENTS.get(_program(first), Takes.WORDS if _CAPITALISED.fullmatch(first) else Takes.UNKNOWN)


def _is_taken(word: str, takes: Takes) -> bool:
    if takes is Takes.WORDS:
        return bool(_PLAIN_WORD.fullmatch(word))
    return takes is not Takes.UNKNOWN and bool(_PATH.fullmatch(word.strip("'\"")))


def _is_switch(word: str, program: str) -> bool:
    return word.startswith("-") and word != "-" and set(word[1:]) <= set(SWITCHES.get(program, ""))


def _flag_name(word: str, *, is_last: bool) -> str:
    """The value may be joined to the flag, as in `-pSECRET`, or be any of the words after it."""
    flag = _FLAG.match(word)
    if flag is None:
        return HIDDEN
    if flag[0] != word:
        return f"{flag[0]}{HIDDEN}"
    return word if is_last else f"{word} {HIDDEN}"
