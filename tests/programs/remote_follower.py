"""An echo follower that has only THREADLINE_URL. It gives up root once loaded, and reports what it can read."""

import os
import sys
from encodings import idna  # noqa: F401  (The interpreter's own files may be out of reach afterwards.)

import bridge
from bridge.delivery import View

connect = bridge.connect
NOBODY = 65534
os.setgroups([])
os.setgid(NOBODY)
os.setuid(NOBODY)
print("readable:", [path for path in sys.argv[1:] if os.access(path, os.R_OK)], flush=True)
with connect() as follower:
    for turn in follower.turns():
        turn.finish(View(f"echo: {turn.text}"))
