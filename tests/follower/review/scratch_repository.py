"""A real repository that ignores the machine's git config."""

import os
import subprocess
from pathlib import Path

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "Owner" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "owner@example.com" for role in ("AUTHOR", "COMMITTER")},
}


class Scratch:
    def __init__(self, folder: Path):
        self.folder = folder

    @classmethod
    def create(cls, folder, files):
        folder.mkdir()
        scratch = cls(folder)
        scratch.git("init", "-q", "-b", "main", "--template=")
        if files:
            scratch.commit(files)
        return scratch

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *arguments], cwd=self.folder, env=ENVIRONMENT, capture_output=True, check=check)
        return done.stdout.decode(errors="surrogateescape").removesuffix("\n")

    def write(self, files):
        for name, content in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def hook(self, name, script):
        path = self.folder / self.git("rev-parse", "--git-path", f"hooks/{name}")
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
