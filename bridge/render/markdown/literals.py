"""Finds the backslashes that a model meant to be seen, in a path, a regex or a command that it did not put in code.

CommonMark drops any backslash that stands before punctuation. Here it depends on the whole word: someone who wrote one
backslash that escapes nothing was not escaping the others.
"""

import re

_WORD = re.compile(r"\S+")
_BACKSLASH = re.compile(r"\\")
# Folder names may hold spaces, as in `C:\Program Files (x86)\_app`.
_WINDOWS_PATH = re.compile(
    r"(?:(?<!\w)[A-Za-z]:|(?<![\w.\\])(?:\.\.?|~)|%\w++%|(?<![\w\\])\\\\[\w.?$-]++)\\(?!\\)"
    r"(?:[^\s\\]++(?: [^\s\\]++){0,2}\\)*+"
)
_ESCAPES_NOTHING = re.compile(
    r"""\\(?:
        [^!-/:-@\[-`{-~]    # not punctuation: \d, \Users
      | [;,"'/?^%@]         # punctuation that means nothing in Markdown
      | \.(?![*_)"']*+\Z)   # a dot that ends neither a sentence nor a list's number
      | \$[A-Z{(]           # a shell's variable, and not a price
      | \|\w                # grep's "or"
    )""",
    re.VERBOSE,
)
_ANCHORED_REGEX = re.compile(r"""["'/(]?\^.*|.*[^\\]\$["'/).,]*""")
# A line of a command that goes on. Markdown's own line break has no space before it.
_CONTINUATION = re.compile(r"(?<= )\\\n")


def literal_backslashes(text: str) -> set[int]:
    """Their positions."""
    if "\\" not in text:
        return set()
    words = (word for word in _WORD.finditer(text) if "\\" in word[0] and _is_unescaped(word[0]))
    stretches = (*words, *_WINDOWS_PATH.finditer(text), *_CONTINUATION.finditer(text))
    return {each.start() for stretch in stretches for each in _BACKSLASH.finditer(text, *stretch.span())}


def _is_unescaped(word: str) -> bool:
    # A doubled backslash is a real escape, and so is no evidence about what follows it.
    return bool(_ESCAPES_NOTHING.search(word.replace("\\\\", "/")) or _ANCHORED_REGEX.fullmatch(word))
