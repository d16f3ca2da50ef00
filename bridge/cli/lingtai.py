"""`follower --lingtai`. Imported only when it runs."""

from pathlib import Path

from tenacity import RetryCallState, Retrying, retry_if_exception

from actors.workers import start_worker
from bridge import backoff
from bridge.agents.preflight import check_profile
from bridge.agents.program import Program
from bridge.cli import common
from bridge.cli.follower import _Terminal
from bridge.client.follower import Follower
from bridge.client.session import if_passing
from bridge.home import Home
from bridge.leadership import office
from bridge.lingtai.relay import Relay
from bridge.lingtai.watcher import agent_folder
from routing.failures import Reason, Refusal

_if_unseated = retry_if_exception(
    lambda error: isinstance(error, Refusal) and error.reason == Reason.TARGET_UNAVAILABLE
)


def run_lingtai(folder: Path, name: str | None, replace: bool, group: bool, profile: str) -> None:
    folder, session = agent_folder(folder), common.open_session(profile)
    if not session.key:
        office.resume(Home.find())
        name = _default_name(folder) if name is None else name
    if trouble := check_profile(session):
        common.say(f"Messages will wait until this passes: {trouble}")
    with Follower(session, name, replace_live=replace, group=group) as client:
        relay, terminal = Relay(client, folder, common.say), _Terminal()
        for work in (
            relay.report_activity,
            relay.carry_messages,
            lambda: _announce(client),
            lambda: terminal.fail(client.wait_until_ended()),
        ):
            start_worker(work, terminal.fail)
        terminal.wait()


def _default_name(folder: Path) -> str:
    """`shop-scout` for `shop/.lingtai/scout`."""
    project = folder.parents[1] if folder.parent.name == ".lingtai" else folder.parent
    return Program((), project, short_name=folder.name).default_name


def _announce(client: Follower) -> None:
    def explain(state: RetryCallState) -> None:
        if state.attempt_number == 1:
            common.say(f"{client.name} is waiting: {state.outcome and state.outcome.exception()}")

    Retrying(retry=if_passing | _if_unseated, wait=backoff.NETWORK, before_sleep=explain)(lambda: client.target)
    common.say(f"{client.name} is ready. Write to it in Telegram; Ctrl-C ends it.")
