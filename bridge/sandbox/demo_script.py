"""What the demo and its agents both know: the project that they work on, and what a newcomer is invited to try."""

from typing import NamedTuple


class Hint(NamedTuple):
    """A button on the page, which puts `words` in the box."""

    label: str
    words: str
    explanation: str


# The agents answer this one at once, so that the demo opens quickly.
OPENING_PROMPT = "What can I try here?"
HINTS = (
    Hint("Start a turn", "Add a rate limit to login", "any prompt takes me about 20 seconds."),
    Hint("Steer it", "No, keep the counts in Redis", "write while I work, and I change course."),
    Hint("Queue one", "/queue Now do the same for signup", "`/queue TEXT` waits for my next turn."),
    Hint("Stop it", "/stop", "`/stop` ends my turn."),
    Hint("A question", "!question", "`!question` has me ask you something."),
    Hint("A plan", "!plan", "`!plan` has me propose one."),
    Hint("The quota wall", "!quota 100 30", "`!quota 100 30` makes your next prompt wait 30 seconds for a reset."),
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
