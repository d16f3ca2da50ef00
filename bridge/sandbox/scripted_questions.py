"""The scripted agent's own questions, and its plan."""

from bridge.sandbox.scripted_session import session
from routing.calls import Json

PLAN = """## Move the carts to Postgres

1. Add a `carts` table, with a migration.
2. Write to **both** stores for a day.
3. Switch the reads over, and drop the old store."""


def _choices(**descriptions: str) -> list[Json]:
    return [{"const": name, "title": name, "description": text} for name, text in descriptions.items()]


# In Claude's manner, where each question has a second field for other words.
DATABASE: Json = {
    "question_0": {
        "type": "string",
        "description": "Which database should the carts use?",
        "oneOf": _choices(Postgres="Already runs in production", SQLite="No server to look after"),
    },
    "question_0_custom": {"type": "string", "title": "Other"},
}
THE_REST: Json = {
    "question_1": {
        "type": "array",
        "description": "Which checks should I run?",
        "items": {"anyOf": _choices(Tests="", Types="", Lint="")},
    },
    "question_1_custom": {"type": "string", "title": "Other"},
    "port": {"type": "integer", "title": "Which port?", "minimum": 1, "maximum": 65535},
    "seed": {"type": "boolean", "title": "Add sample data?"},
}


def ask_question(how_many: str) -> None:
    schema = {"type": "object", "properties": DATABASE | (THE_REST if how_many == "all" else {})}
    params = {"sessionId": session.id, "mode": "form", "message": "", "requestedSchema": schema}
    session.write(id=next(session.ids), method="elicitation/create", params=params)
    result = session.decisions.get().get("result", {})
    answers = (", ".join(each) if isinstance(each, list) else str(each) for each in result.get("content", {}).values())
    session.say(
        f"You answered: {'; '.join(answers)}" if "content" in result else f"I got no answer: {result.get('action')}"
    )


def propose_plan() -> str:
    """Returns the request's id."""
    return session.request_permission(title="Ready to code?", kind="switch_mode", rawInput={"plan": PLAN})
