"""An agent's process and its telemetry's receiver. This imports little, so that a follower can start one early."""

from dataclasses import dataclass

from bridge.follower.agents.metering.telemetry.exporting import Export, prepare_export
from bridge.follower.agents.process.group import ProcessGroup
from bridge.follower.agents.process.setup import Setup
from bridge.home import Home


@dataclass(frozen=True, slots=True)
class AgentProcess:
    group: ProcessGroup
    export: Export

    @classmethod
    def start(cls, setup: Setup) -> "AgentProcess":
        export = prepare_export(setup.program, setup.environment, Home.find())
        try:
            return cls(ProcessGroup(setup.program, {**setup.environment, **export.variables}), export)
        except OSError:
            if export.receiver:
                export.receiver.close()
            raise
