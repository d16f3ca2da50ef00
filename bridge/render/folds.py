"""Folded text in Telegram's HTML: an expandable quote, which never takes more than one message."""

from bridge.render.split import reach, split
from bridge.render.styled import ITALIC, Styled, within

# More than this is never shown, so it is not read either.
MAX_FOLDED_LENGTH = 2**16
CUT_NOTE = "… The rest was too long to show."

_FOLD = ("<blockquote expandable>",)


def after(text: Styled, fold: Styled) -> Styled | None:
    """The text and then the fold, if one message holds both."""
    joined = Styled()
    for start, end, look in text.runs(0, len(text.text.rstrip())):
        joined.write(text.text[start:end], look)
    joined.write("\n\n", ())
    _write_folded(joined, fold, len(fold.text))
    return joined if _is_one_message(joined) else None


def alone(fold: Styled) -> Styled:
    """As much of the fold as one message holds. If that is not all of it, it says so."""
    whole = _write_folded(Styled(), fold, len(fold.text))
    if _is_one_message(whole):
        return whole
    # The cut is found with the note in front, where it takes at least the room that it needs at the end.
    trial = Styled()
    trial.write(note := f"\n\n{CUT_NOTE}", (*_FOLD, ITALIC))
    _, end = next(split(_write_folded(trial, fold, len(fold.text))))
    kept = _write_folded(Styled(), fold, len(trial.text[len(note) : end].rstrip()))
    kept.write(note, (*_FOLD, ITALIC))
    return kept


def _write_folded(styled: Styled, fold: Styled, end: int) -> Styled:
    for first, last, look in fold.runs(0, end):
        inner: tuple[str, ...] = _FOLD
        for tag in look:
            inner = within(inner, tag)
        styled.write(fold.text[first:last], inner)
    return styled


def _is_one_message(styled: Styled) -> bool:
    return reach(styled, 0) == len(styled.text)
