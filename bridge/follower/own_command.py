"""How to run `threadline` itself from any folder."""

import sys

# `-P` keeps a project's own `bridge` or `actors` from standing in for ours.
COMMAND = (sys.executable, "-P", "-m", "bridge")
