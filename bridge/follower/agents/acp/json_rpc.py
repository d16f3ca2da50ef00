"""The ACP library's JSON-RPC connection, which is all of it that we use.

The package's `__init__` builds a model of every ACP message, which would be two thirds of a follower's start. So the
connection is imported below a package that has not been run, and whoever imports `acp` later still gets all of it.
"""

import sys
from importlib.util import find_spec, module_from_spec

_spec = find_spec("acp")
assert _spec
_bare_package = module_from_spec(_spec)
sys.modules.setdefault("acp", _bare_package)
try:
    from acp.connection import Connection as JsonRpc
    from acp.exceptions import RequestError
finally:
    if sys.modules["acp"] is _bare_package:
        del sys.modules["acp"]

__all__ = ["JsonRpc", "RequestError"]
