"""The programs whose arguments are known well enough for some of them to be shown."""

from enum import Enum, auto


class Takes(Enum):
    UNKNOWN = auto()
    PATHS = auto()
    # A script or a target. What follows it is its own.
    ONE_NAME = auto()
    COMMAND = auto()
    # The rest of a sentence, such as `Explore the codebase`.
    WORDS = auto()


def _each(takes: Takes, names: str, after: str = "") -> dict[str, Takes]:
    return {f"{after} {name}".strip(): takes for name in names.split()}


_PYTHONS = ("python", "python3")
_NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_NODE_SUBCOMMANDS = "add audit build ci install lint publish remove start test update"

# A subcommand is listed after its program, which must be listed too.
ARGUMENTS: dict[str, Takes] = {
    **_each(Takes.PATHS, "cat cd chmod cp diff du find head ls mkdir mv rm rmdir stat tail touch tree wc"),
    **_each(Takes.PATHS, "black eslint jest mypy prettier pyright pytest tsc vitest"),
    **_each(Takes.ONE_NAME, "bash just make node python python3 ruby sh"),
    **_each(Takes.COMMAND, "env nice nohup npx sudo time uvx"),
    **_each(Takes.UNKNOWN, "awk curl echo grep jq printf pwd rg rsync scp sed sleep sort ssh tee uniq wget xargs"),
    **_each(Takes.UNKNOWN, "aws az gcloud htpasswd mongosh mysql mysqladmin mysqldump psql redis-cli sqlite3 sshpass"),
    **_each(Takes.UNKNOWN, "bun cargo docker gh git go kubectl npm pip pnpm poetry ruff terraform uv yarn"),
    **_each(Takes.PATHS, "add blame branch checkout diff fetch log merge mv pull push rebase reset", "git"),
    **_each(Takes.PATHS, "restore rm show status switch", "git"),
    **_each(Takes.UNKNOWN, "cherry-pick clone commit config grep init remote revert stash tag worktree", "git"),
    **_each(Takes.UNKNOWN, "add bench build check clippy fmt run test", "cargo"),
    **_each(Takes.PATHS, "build fmt test vet", "go"),
    **_each(Takes.UNKNOWN, "build compose exec images login logs ps pull push run", "docker"),
    **_each(Takes.UNKNOWN, "build down logs ps up", "docker compose"),
    **_each(Takes.UNKNOWN, "api auth issue pr release repo run", "gh"),
    **_each(Takes.UNKNOWN, "checks create diff list merge view", "gh pr"),
    **_each(Takes.UNKNOWN, "apply create delete describe exec get logs", "kubectl"),
    **_each(Takes.UNKNOWN, "apply destroy init plan validate", "terraform"),
    **_each(Takes.UNKNOWN, "install list uninstall", "pip"),
    **_each(Takes.PATHS, "check format", "ruff"),
    **_each(Takes.UNKNOWN, "add lock pip sync", "uv"),
    **{f"{manager} {name}": Takes.UNKNOWN for manager in _NODE_MANAGERS for name in _NODE_SUBCOMMANDS.split()},
    **{f"{manager} run": Takes.ONE_NAME for manager in _NODE_MANAGERS},
    **{f"{python} -m": Takes.COMMAND for python in _PYTHONS},
    **dict.fromkeys(("uv run", "poetry run"), Takes.COMMAND),
    # How agents word the titles of their own tools.
    **_each(Takes.PATHS, "Delete Edit List Move Read Write"),
    **_each(Takes.UNKNOWN, "Fetch Find Search Writing"),
    **dict.fromkeys(("Read file", "List files", "List files in", "Writing to"), Takes.PATHS),
}

# The one-letter flags that take no value, and so hide nothing in the word after them.
SWITCHES = {
    "cp": "Rafprv",
    "git add": "Apu",
    "git checkout": "b",
    "git commit": "aq",
    "git push": "fu",
    "git status": "bs",
    "grep": "EFRcilnorvw",
    "ls": "1ARadhlrt",
    "mkdir": "p",
    "pytest": "qsvx",
    "rg": "Filnw",
    "rm": "Rfrv",
    "wc": "clw",
}

# A sentence may start with one of these, and be no command.
ALSO_WORDS = {"diff", "find", "go", "head", "just", "make", "node", "sleep", "sort", "tail", "time", "touch", "tree"}
