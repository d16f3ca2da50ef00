"""The wording of a plan and of a tool, which the card and the progress message share."""

from bridge.cards.commands import harmless_command

_PLAN_MARKS = {"completed": "☑", "in_progress": "▶"}


def plan_excerpt(plan: tuple[tuple[str, str], ...], size: int, *, done_shown: int = 0) -> list[tuple[str, str]]:
    """Each entry's mark and text, from `done_shown` before the first that is open."""
    first_open = next((index for index, (_, status) in enumerate(plan) if status != "completed"), 0)
    start = max(0, min(first_open - done_shown, len(plan) - size))
    return [(_PLAN_MARKS.get(status, "☐"), text) for text, status in plan[start : start + size]]


def harmless_title(title: str, kind: str) -> str:
    """A search's title may be nothing but what is searched for."""
    return harmless_command(title, starts_with_program=kind != "search")
