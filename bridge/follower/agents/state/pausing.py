"""The words for a task that a spend cap interrupts: to the owner, and later to the agent."""

PAUSED = "⏸ Paused, since {reason}. This goes on by itself once the cap allows."
BACKGROUND_STOPPED = "⏹ Stopped the work in the background, since {reason}."
OVER_LIMIT = "the agent has spent what its cap had left"
GO_ON = "Go on from where a spend cap interrupted you. The task was:\n\n"
MAX_QUOTED = 3000


def words_to_resume(prompt: str) -> str | None:
    """None where the same prompt serves. The task is repeated, since the owner may change the session meanwhile."""
    if prompt.startswith(("/", GO_ON)):
        return None
    return GO_ON + (prompt if len(prompt) <= MAX_QUOTED else f"{prompt[:MAX_QUOTED]}…")
