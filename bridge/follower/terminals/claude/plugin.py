"""The plugin that `install` writes, and whether Claude Code here will run it."""

import json
import os
import sys
from importlib.resources import files
from pathlib import Path

from bridge.json_values import dig
from bridge.usage.tail import read_object_in

MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
MANIFEST = {"name": "threadline", "version": "1.0.0", "description": "Shares this session with a Telegram thread"}
# Claude ends its children as it exits, and the follower has a last word to say. So `cat` stands in as the child.
ORPHAN = 'exec 3<&0; ("$@" <&3 2>/dev/null &) | cat'


def plugin_files(command: tuple[str, ...]) -> dict[Path, str]:
    folder, argv = _claude_home() / "skills" / "threadline", ["/bin/sh", "-c", ORPHAN, "threadline", *command]
    return {
        folder / ".claude-plugin" / "plugin.json": json.dumps(MANIFEST),
        folder / "hooks" / "command.js": f"export const argv = {json.dumps(argv)}\n",
        folder / "hooks" / "register.js": files(__package__).joinpath("register.js").read_text(),
        folder / "hooks" / "hooks.json": json.dumps({"modules": ["./register.js"]}),
    }


def is_in_place() -> bool:
    return all(path.exists() for path in plugin_files(()))


def find_block() -> str:
    managed = [MANAGED / "managed-settings.json", *sorted(MANAGED.glob("managed-settings.d/*.json"))]
    for path in (*managed, _claude_home() / "remote-settings.json"):
        settings = read_object_in(path)
        for key in ("allowManagedModsOnly", "allowManagedHooksOnly", "disableAllHooks"):
            if dig(settings, key) is True:
                return f"your organisation blocks Claude Code's mods, with {key} in {path}; ask its administrator"
    own = read_object_in(path := _claude_home() / "settings.json")
    if dig(own, "disableAllHooks") is True:
        return f"disableAllHooks in {path} keeps Claude Code from running mods; remove it"
    if dig(own, "enabledPlugins", "threadline@skills-dir") is False:
        return "Threadline's plugin is disabled in Claude Code; run `claude plugin enable threadline@skills-dir`"
    return ""


def _claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser().absolute()
