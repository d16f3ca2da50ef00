"""The folders and files in which agents keep their logs."""

import os
from pathlib import Path


def folders_in(variable: str, separator: str = os.pathsep) -> list[Path]:
    return [expand(part.strip()) for part in os.environ.get(variable, "").split(separator) if part.strip()]


def data_folder() -> Path:
    return expand(os.environ.get("XDG_DATA_HOME") or "~/.local/share")


def expand(path: str) -> Path:
    # Unlike Path's, these do not raise on an unknown user, and they fold `..`.
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".json")[0]


def is_missing(error: OSError) -> bool:
    return isinstance(error, FileNotFoundError | NotADirectoryError)


def project_name(folder: str | None) -> str | None:
    return folder and (folder.replace("\\", "/").rstrip("/").rpartition("/")[2] or folder)


def reason_for(error: OSError) -> str:
    return error.strerror or str(error)
