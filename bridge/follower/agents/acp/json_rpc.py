"""The ACP library's JSON-RPC connection, which is all of it that we use."""

from pydantic import BaseModel

# The library would build validators for all of its messages as it is imported, which is half of a follower's start.
BaseModel.model_config["defer_build"] = True
try:
    from acp import RequestError
    from acp.connection import Connection as JsonRpc
finally:
    del BaseModel.model_config["defer_build"]

__all__ = ["JsonRpc", "RequestError"]
