"""Claude Code's own interface, in a tmux server of its own."""

import json
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from bridge.sandbox.rig import eventually
from bridge.usage.tail import read_object_in

REDRAW_SECONDS = 1


@contextmanager
def claude_terminal(command, cwd, env):
    """Yields a function that types a line and waits for the mock's answer. It quits on the way out."""
    skip_first_run_questions(cwd, env["ANTHROPIC_API_KEY"])
    with tempfile.TemporaryDirectory() as folder:

        def tmux(*words):
            return subprocess.run(["tmux", "-S", f"{folder}/s", *words], env=env, capture_output=True, text=True).stdout

        def shows(words):
            eventually(lambda: words in tmux("capture-pane", "-p"), 30)

        def is_at_prompt():
            screen = tmux("capture-pane", "-p")
            if "No, keep manual mode" in screen:  # It offers a mode that asks less.
                tmux("send-keys", "Enter" if "❯ No" in screen else "Down")
                time.sleep(REDRAW_SECONDS)
            return "for shortcuts" in screen

        def type_line(line):
            tmux("send-keys", "-l", line)
            shows(line)
            tmux("send-keys", "Enter")
            shows(line.replace("mock say", "heard:"))

        tmux("new-session", "-d", "-x", "150", "-y", "60", "-c", cwd, *command)
        try:
            eventually(is_at_prompt, 30)
            yield type_line
        except TimeoutError:
            print(tmux("capture-pane", "-p"))
            raise
        finally:
            tmux("kill-server")


def skip_first_run_questions(project, key, *more_projects):
    path = Path.home() / ".claude.json"
    answers = {
        "hasCompletedOnboarding": True,
        "hasSeenAutoDefaultNudge": True,
        "customApiKeyResponses": {"approved": [key], "rejected": []},
        "projects": {str(each): {"hasTrustDialogAccepted": True} for each in (project, *more_projects)},
    }
    path.write_text(json.dumps((read_object_in(path) or {}) | answers))
