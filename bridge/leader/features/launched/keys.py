"""The keys of launchers on other machines, and those that such a launcher is given for its agents."""

from functools import partial

from bridge.leader.access.auth import Auth
from bridge.leader.feature import Component, OnMethod
from bridge.leader.launchers import Launchers
from bridge.leader.messages import Admitted
from bridge.leader.store.agents import AgentTable
from bridge.leader.store.credentials import CredentialTable, KeyKind
from bridge.leader.store.launchers import LauncherTable
from bridge.leader.store.operations import OperationTable
from bridge.protocol import methods
from bridge.protocol.envelope import success
from routing.callers import checked_name
from routing.failures import invalid


class LauncherKeys(Component):
    table: LauncherTable
    agents: AgentTable
    credentials: CredentialTable
    operations: OperationTable
    launchers: Launchers
    auth: Auth

    @OnMethod(methods.AddLauncherKey, handles_repeats=True)
    def add(self, params: methods.AddLauncherKey, request: Admitted) -> str:
        name = checked_name(params.name)
        # Only a key's hash is kept, so the one that never reached the caller is replaced.
        is_repeat = request.name and self.operations.result(request.name)
        if self.table.has_key(name) and not is_repeat:
            raise invalid(f"{name!r} already has a key; replace it with `threadline key rotate --launcher`", 409)
        if request.name:
            self.operations.set_result(request.name, success(True))
        return self.table.issue_key(self.setup.bot_id, name)

    @OnMethod(methods.RotateLauncherKey)
    def rotate(self, params: methods.RotateLauncherKey, _: Admitted) -> str:
        return self.table.issue_key(self.setup.bot_id, self._end_access(params.name, "rotated"))

    @OnMethod(methods.RevokeLauncherKey, is_done_once=True)
    def revoke(self, params: methods.RevokeLauncherKey, _: Admitted) -> bool:
        """Its agents' names and threads stay."""
        name = self._end_access(params.name, "revoked")
        for agent in self.agents.run_by(name):
            self.agents.delete(agent.seat_id)
        self.table.remove(name)
        return True

    @OnMethod(methods.ListLauncherKeys)
    def list_keys(self, *_: object) -> dict[str, float]:
        return self.table.keys_created_at()

    @OnMethod(methods.IssueAgentKey)
    def issue_agent_key(self, params: methods.IssueAgentKey, request: Admitted) -> str:
        """It takes the place of the last one, but leaves a running follower attached."""
        if (agent := self.agents.with_record_id(request.launcher, params.id)) is None:
            raise invalid("this launcher runs no such agent", 404)
        if key := self.credentials.standing_keys().get(agent.seat_id):
            self.credentials.delete_key(key.id)
        return self.credentials.issue_key(self.setup.bot_id, agent.seat_id, KeyKind.STANDING)

    def _end_access(self, typed_name: str, how: str) -> str:
        """Whoever had the launcher's key may have its agents' keys too. Returns its name as it is stored."""
        names = {name.lower(): name for name in self.table.keys_created_at()}
        if (name := names.get(checked_name(typed_name).lower())) is None:
            raise invalid(f"no launcher named {typed_name!r} has a key; see `threadline key list`", 404)
        because = f"the key of the launcher {name!r} was {how}"
        for agent in self.agents.run_by(name):
            self.auth.end_access(agent.seat_id, because)
        self.commits.after_commit(partial(self.launchers.disconnect, name, because))
        return name
