"""Imported once by the process that `ForkingRig` forks, so that no command has to import any of this."""

from importlib import import_module

from bridge.cli.common import no_collections

MODULES = (
    "tests.forking_rig",
    "actors.leader.process",
    "actors.follower.agent",
    "bridge.costs.download",
    "bridge.follower.run.serving",
    "bridge.logs",
    "bridge.render.markdown",
    "encodings.idna",
    "rich.console",
    "rich.table",
    "tomlkit",
    # Without xdist, multiprocessing imports the main module, which is pytest's, in each child.
    "pytest",
)

with no_collections():
    from bridge.cli import threadline
    from bridge.known_agents import KNOWN_AGENTS
    from bridge.leader.features import FEATURES

    for module in (
        *MODULES,
        *(command.callback.__module__ for command in threadline.commands.values()),
        *(f"bridge.leader.features.{feature.partition(':')[0]}" for feature in FEATURES),
        *(f"bridge.usage.formats.{agent.log.partition(':')[0]}" for agent in KNOWN_AGENTS.values()),
    ):
        import_module(module)
