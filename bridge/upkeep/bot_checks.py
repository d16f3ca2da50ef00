"""Checks one profile with Telegram. Nothing here sends a message, confirms an update or changes a setting."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from requests.utils import select_proxy

from bridge.config import Config
from bridge.database.readonly import open_readonly
from bridge.errors import ConfigError
from bridge.home import Home
from bridge.http_client.endpoint import connection_settings
from bridge.telegram.api import BotApi
from bridge.telegram.poller import RIVAL, WEBHOOK
from bridge.upkeep.findings import Finding, failed, note, ok
from routing.calls import Accepted, ApiCall, Json, Rejected, describe
from routing.targets import THREADED_MODE_HELP

# Telegram ends the older of two polls. This is long enough for a rival to poll again, and so end ours.
RIVAL_SECONDS = 3


def check_bot(home: Home, config: Config, name: str, status: Json | None) -> Iterator[Finding]:
    """`status` is the running leader's account of the profile, if there is one."""
    profile, flag = config.profiles[name], "" if name == "default" else f" --profile {name}"
    owner, group = _paired_names(home, name)
    if owner:
        yield ok("pairing", f"paired with {owner}")
    else:
        yield failed("pairing", "not paired", f"run `threadline pair{flag}`")
    try:
        api = BotApi(profile.api_url, config.token(name), min(profile.call_timeout, 10))
    except ConfigError as error:
        yield failed("token", error)
        return
    proxy = urlsplit(select_proxy(profile.api_url, connection_settings(profile.api_url)["proxies"]) or "").hostname
    route = f"through the proxy at {proxy}" if proxy else "with no proxy"
    outcome = api.call(ApiCall("getMe"))
    if not isinstance(outcome, Accepted | Rejected):
        yield failed("network", f"{describe(outcome)}, {route}", "check it, api_url, HTTPS_PROXY and ALL_PROXY")
        return
    yield ok("network", f"Telegram answers {route}")
    match outcome:
        case Accepted({"username": username} as bot):
            yield ok("token", f"@{username}")
        case _:
            yield failed("token", describe(outcome))
            return
    if bot.get("has_topics_enabled"):
        yield ok("Threaded Mode", "on")
    else:
        yield note("Threaded Mode", "off, so one follower has the chat at a time", THREADED_MODE_HELP)
    if bot.get("can_read_all_group_messages") or not group:
        yield ok("privacy mode", "off" if group else "does not matter without a group")
    else:
        fix = "send /setprivacy to @BotFather and add the bot to the group again, or make it an admin there"
        yield note("privacy mode", f"on, so in {group} the bot may hear only commands and replies", fix)
    match api.call(ApiCall("getWebhookInfo")):
        case Accepted({"url": str(url)}) if url:
            yield failed("webhook", WEBHOOK)
        case Accepted():
            yield ok("webhook", "none")
            yield _check_rival_poller(api, status)
        case other:
            yield failed("webhook", describe(other), "try again")
    if status and status["problem"] not in (None, RIVAL, WEBHOOK):
        yield failed("polling", status["problem"], default_fix="see `threadline logs`")


def _check_rival_poller(api: BotApi, status: Json | None) -> Finding:
    if status is not None:
        # A poll from here would itself be the leader's rival.
        if status["problem"] == RIVAL:
            return failed("rival poller", RIVAL)
        return ok("rival poller", "none seen by the leader")
    match api.call(ApiCall("getUpdates", {"timeout": RIVAL_SECONDS, "limit": 1}), held_for=RIVAL_SECONDS):
        case Rejected(status=409):
            return failed("rival poller", RIVAL)
        case Accepted([_, *_]):
            return ok("rival poller", "none: updates are waiting unread")
        case _:
            return ok("rival poller", f"none seen in {RIVAL_SECONDS} s")


def _paired_names(home: Home, name: str) -> tuple[str | None, str | None]:
    with suppress(sqlite3.DatabaseError), open_readonly(home.state / "profiles" / f"{name}.db") as db:
        owner, group = db.execute("SELECT owner_name, group_title FROM bot").fetchone()
        return owner, group
    return None, None
