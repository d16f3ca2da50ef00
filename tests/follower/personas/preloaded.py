"""What forked personas need besides. The SDKs take two seconds to import, so other tests' commands go without them."""

from importlib import import_module

from bridge.cli.common import no_collections

with no_collections():
    for module in ("anthropic.resources.messages", "openai.resources.chat", "bridge.follower.personas.group"):
        import_module(module)
