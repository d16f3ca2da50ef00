"""The mock model's orders that make an agent ask: a question of its own, an edit, a plan, and permissions."""

import re
from collections.abc import Iterator

from tools.mock_apis import Json, Reply
from tools.mock_bill import Charge

QUESTIONS = {
    "Which database?": ("Postgres", "MySQL"),
    "Which checks?": ("Tests", "Types", "Lint"),
    "Which name?": ("Carts", "Baskets"),
}
# Codex has no such kind of question, so there it takes one choice.
SEVERAL_CHOICES = "Which checks?"
OLD_LINE, NEW_LINE = "rate_282 = 282", "rate_282 = 0"
PLAN = "# Move the carts\n\n1. Add a **carts** table\n2. Read [the guide](https://example.com/guide)\n"
# In plan mode, Claude tells the model where to write its plan.
_PLAN_FILE = re.compile(r"/[\w./-]+/plans/[\w-]+\.md")


def asking_steps(verb: str, rest: str, tools: dict[str, str], charge: Charge, conversation: str) -> Iterator[Reply]:
    is_claude = "Bash" in tools
    match verb:
        case "ask" if "question" in tools:
            questions = [
                _question(0, text, is_claude=True) | {"multiple": text == SEVERAL_CHOICES} for text in QUESTIONS
            ]
            yield Reply(charge, "", "question", {"questions": questions})
        case "ask":
            questions = [_question(number, text, is_claude=is_claude) for number, text in enumerate(QUESTIONS)]
            yield Reply(charge, "", "AskUserQuestion" if is_claude else "request_user_input", {"questions": questions})
        case "edit" if is_claude:
            yield Reply(charge, "", "Read", {"file_path": rest})
            yield Reply(charge, "", "Edit", {"file_path": rest, "old_string": OLD_LINE, "new_string": NEW_LINE})
        case "edit" if "edit" in tools:
            yield Reply(charge, "", "read", {"filePath": rest})
            yield Reply(charge, "", "edit", {"filePath": rest, "oldString": OLD_LINE, "newString": NEW_LINE})
        case "edit":
            patch = f"*** Begin Patch\n*** Update File: {rest}\n@@\n-{OLD_LINE}\n+{NEW_LINE}\n*** End Patch"
            yield Reply(charge, "", "exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"})
        case "plan" if is_claude:
            for path in _PLAN_FILE.findall(conversation)[-1:]:
                yield Reply(charge, "", "Write", {"file_path": path, "content": PLAN})
            yield Reply(charge, "", "ExitPlanMode", {"plan": PLAN})
        case "plan":
            yield Reply(charge, f"<proposed_plan>\n{PLAN}</proposed_plan>")
        case "permit":
            yield Reply(charge, "", "request_permissions", {"permissions": {"network": {"enabled": True}}})


def _question(number: int, text: str, *, is_claude: bool) -> Json:
    options = [{"label": label, "description": f"About {label.lower()}"} for label in QUESTIONS[text]]
    own = {"multiSelect": text == SEVERAL_CHOICES} if is_claude else {"id": f"q{number}"}
    return {"question": text, "header": f"Part {number + 1}", "options": options} | own
