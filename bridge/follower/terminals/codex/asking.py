"""Words the daemon's requests for the phone, and the phone's answers for the daemon."""

import secrets
import shlex
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bridge.follower.agents.acp.elicitation import CODEX_OTHER, read_form
from bridge.follower.agents.events import FormAction, FormAsked, Option, PermissionAsked, ToolCall
from bridge.follower.agents.forms import Choice, Field, Form
from bridge.follower.terminals.codex.items import bare_command
from bridge.json_values import dig, items_at, table, text_at
from routing.calls import Json

QUESTIONS = "item/tool/requestUserInput"
# How Codex's own dialog marks words that were typed in place of a choice.
NOTE_MARK = "user_note: "
IMPLEMENT = Option("implement", "Yes, implement this plan", "allow_once")
KEEP_PLANNING = Option("keep_planning", "No, stay in Plan mode", "reject_once")
_DECISIONS = {
    "accept": ("Yes", "allow_once"),
    "acceptForSession": ("Yes, and for this session", "allow_always"),
    "decline": ("No, and carry on", "reject_once"),
    "cancel": ("No, and stop", "reject_once"),
}
_USUAL_DECISIONS = ("accept", "acceptForSession", "cancel")
_COMMAND_DETAILS = ("cwd", "additionalPermissions", "networkApprovalContext")


class Request(Struct, frozen=True):
    # The daemon's. A new daemon counts from zero again, so the phone is given another.
    rpc_id: object
    method: str
    asked: PermissionAsked | FormAsked
    # By the id of each option.
    replies: Mapping[str, Json] = {}
    # False for one about a part of a command, such as its use of the network. The command goes on after a no.
    is_for_whole_call: bool = True

    def reply_to_form(self, action: FormAction, content: Json) -> Json:
        if self.method != QUESTIONS:
            return {"action": action, "content": content if action == "accept" else None}
        assert isinstance(self.asked, FormAsked)
        answers = {}
        for field in self.asked.form.fields:
            if field.key in content:
                note = [NOTE_MARK + content[field.custom_key]] if field.custom_key in content else []
                answers[field.key] = {"answers": [content[field.key], *note]}
        return {"answers": answers}


def read_request(message: Json, calls: Mapping[str, ToolCall], *, is_subagents: bool = False) -> Request | None:
    """None for one that only the terminal can answer. `calls` are the tools that have been announced."""
    rpc_id, method, params = message["id"], message["method"], dig(message, "params")
    item_id = text_at(params, "itemId")
    match method:
        case "item/commandExecution/requestApproval":
            command = bare_command(text_at(params, "command"))
            details = {key: dig(params, key) for key in _COMMAND_DETAILS}
            call = ToolCall(item_id, command, "execute", input={"command": command} | details)
            choices = [*filter(None, map(_read_decision, items_at(params, "availableDecisions") or _USUAL_DECISIONS))]
        case "item/fileChange/requestApproval" if item_id in calls:
            root = text_at(params, "grantRoot")
            grant = [f"Allows all writing under {root}"] if root else []
            call = replace(calls[item_id], content=(*calls[item_id].content, *grant))
            choices = [*filter(None, map(_read_decision, _USUAL_DECISIONS))]
        case "item/permissions/requestApproval":
            wanted = {key: value for key, value in table(params, "permissions").items() if value is not None}
            call = ToolCall(item_id, "More permissions", "other", input=wanted)
            choices = [
                (Option("turn", "Yes, for this turn", "allow_once"), {"permissions": wanted, "scope": "turn"}),
                (
                    Option("session", "Yes, for this session", "allow_always"),
                    {"permissions": wanted, "scope": "session"},
                ),
                (Option("decline", "No, and carry on", "reject_once"), {"permissions": {}}),
            ]
        case "item/tool/requestUserInput":
            fields = tuple(map(_read_question, items_at(params, "questions")))
            return Request(rpc_id, method, FormAsked(_new_id(), Form("", fields)))
        case "mcpServer/elicitation/request" if not (form := read_form(params)).problem:
            return Request(rpc_id, method, FormAsked(_new_id(), form))
        case _:
            return None
    options, replies = tuple(option for option, _ in choices), {option.id: reply for option, reply in choices}
    asked = PermissionAsked(_new_id(), call, options, text_at(params, "reason"), outlasts_turn=is_subagents)
    return Request(
        rpc_id, method, asked, replies, not (dig(params, "networkApprovalContext") or dig(params, "approvalId"))
    )


def plan_request(item: Any) -> PermissionAsked:
    call = ToolCall(text_at(item, "id"), "Implement this plan?", "switch_mode", input={"plan": text_at(item, "text")})
    return PermissionAsked(_new_id(), call, (IMPLEMENT, KEEP_PLANNING))


def _read_decision(decision: Any) -> tuple[Option, Json] | None:
    """One whose effect is not known is not offered."""
    match decision:
        case str() if decision in _DECISIONS:
            option = Option(decision, *_DECISIONS[decision])
        case {"acceptWithExecpolicyAmendment": {"execpolicy_amendment": list(words)}}:
            start = shlex.join(map(str, words))
            option = Option(f"always {start}", f"Always, if it starts with {start}", "allow_always")
        case {"applyNetworkPolicyAmendment": {"network_policy_amendment": {"action": "allow", "host": str(host)}}}:
            option = Option(f"allow {host}", f"Always allow {host}", "allow_always")
        case _:
            return None
    return option, {"decision": decision}


def _read_question(question: Any) -> Field:
    key, options = text_at(question, "id"), items_at(question, "options")
    choices = tuple(Choice(label := text_at(each, "label"), label, text_at(each, "description")) for each in options)
    takes_words = bool(choices and dig(question, "isOther"))
    return Field(
        key,
        "choice" if choices else "text",
        text_at(question, "header"),
        text_at(question, "question"),
        choices,
        is_secret=dig(question, "isSecret") is True,
        custom_key=f"{key} note" if takes_words else "",
        custom_choice=CODEX_OTHER if takes_words else "",
    )


def _new_id() -> str:
    return secrets.token_hex(8)
