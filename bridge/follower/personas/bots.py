"""Attaches a persona to its bot. The leader keeps the token, and hands out a key for the paired group."""

import os
from collections.abc import Callable

from msgspec import Struct

from bridge.client.follower import Follower
from bridge.client.link import RemoteLink, find_link
from bridge.client.session import Session
from bridge.errors import ThreadlineError
from bridge.follower.personas.messages import Member, read_user
from bridge.follower.personas.settings import PersonaSettings
from bridge.follower.preflight import check_profile

# Telegram numbers supergroups from here down, and other groups above it.
SUPERGROUP_IDS = -(10**12)

Say = Callable[[str], object]


class PersonaBot(Struct, frozen=True):
    follower: Follower
    user: Member
    chat_id: int


def attach(persona: PersonaSettings, say: Say, *, replace: bool) -> Follower:
    identity = persona.identity
    link = RemoteLink(os.environ[identity.url_env]) if identity.url_env else find_link(identity.profile, say)
    session = Session.over(link, identity.profile)
    if not session.key and (trouble := check_profile(session)):
        say(f"{persona.key} will wait until this passes: {trouble}")
    return Follower(session, None if session.key else persona.key, replace_live=replace, whole_group=True)


def identify(follower: Follower, say: Say) -> PersonaBot:
    me, target = follower.call_patiently("getMe"), follower.target
    if target.chat_id > 0 or target.thread_id:
        raise ThreadlineError("its key is for one thread; make one with `threadline key add NAME --whole-group`")
    if target.chat_id > SUPERGROUP_IDS:
        raise ThreadlineError(
            "the paired group is not a supergroup, so each bot would see different message ids;"
            " make its history visible to new members, which upgrades it"
        )
    if not me.get("can_read_all_group_messages"):
        # Not an error, since an admin hears everything, and only Telegram knows whether this bot is one.
        say(
            f"@{me['username']} has privacy mode on, so it hears only commands and replies unless it is an admin;"
            " send /setprivacy to @BotFather, disable it, and add the bot to the group again"
        )
    return PersonaBot(follower, read_user(me), target.chat_id)
