"""What the demo and its agents both know: the project that they work on, and what a newcomer is invited to try."""

from typing import NamedTuple


class Hint(NamedTuple):
    """A button on the page, which puts `words` in the box."""

    label: str
    words: str
    # For the agents' opening answer.
    explanation: str = ""


# The agents answer this one at once, so that the demo opens quickly.
OPENING_PROMPT = "What can I try here?"
PROJECT = "shop"
START_AN_AGENT = Hint("Start an agent", "/agent", "`/agent` starts another in a small git project, with a new thread.")
HINTS = (
    Hint("Start a turn", "Add a rate limit to login", "any prompt takes me about 20 seconds."),
    Hint("Steer it", "No, keep the counts in Redis", "write while I work, and I change course."),
    Hint("Queue one", "/queue Now do the same for signup", "`/queue TEXT` waits for my next turn."),
    Hint("Stop it", "/stop", "`/stop` ends my turn."),
    Hint("A question", "!question", "`!question` has me ask you something."),
    Hint("A plan", "!plan", "`!plan` has me propose one."),
    Hint("The quota wall", "!quota 100 30", "`!quota 100 30` makes your next prompt wait 30 seconds for a reset."),
    START_AN_AGENT,
)
# For All, and the leader's thread.
STARTING_HINTS = (
    START_AN_AGENT,
    Hint("Start one in a worktree", f"/agent {PROJECT} scripted @rate-limit Add a rate limit to login"),
    Hint("Just write", "Add a rate limit to login"),
)
# For the threads of the agents that the visitor starts.
PROJECT_HINTS = (
    HINTS[0],
    Hint("See the diff", "/diff"),
    Hint("Undo", "/undo"),
    Hint("Commit", "/commit Limit failed logins"),
    Hint("Merge", "/merge"),
    Hint("Run a command", "/sh git log --oneline --all"),
    Hint("Schedule", "/at 10s Now do the same for signup"),
    Hint("Close", "/close"),
)
# An approval shows an edit among the lines of the real file.
LOGIN_SOURCE = '''"""Signing in."""

from shop import failures, sessions, users
from shop.errors import TooManyAttempts, WrongPassword


def log_in(name, password):
    user = users.find(name)
    if not user.has(password):
        raise WrongPassword
    return sessions.open(user)
'''
PROJECT_FILES = {"login.py": LOGIN_SOURCE, "settings.py": '"""Settings."""\n', "CHANGES.md": "# Changes\n\n"}
