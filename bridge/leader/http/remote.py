"""The leader's second listener, for followers on other machines. It serves keys, and nothing of the operator's."""

import ssl

from aiohttp import web
from aiohttp.typedefs import Handler

from bridge.config import RemoteConfig
from bridge.errors import ConfigError


@web.middleware
async def keys_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not request.path.startswith(("/bot", "/file/bot", "/health")):
        raise web.HTTPNotFound
    return await handler(request)


def tls_context(remote: RemoteConfig) -> ssl.SSLContext | None:
    if not remote.cert:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would wait for one at a terminal that a service does not have.
        context.load_cert_chain(remote.cert, remote.key or None, password="")
    except OSError as error:
        is_malformed = isinstance(error, ssl.SSLError)
        cause = "they are not a PEM certificate and its unencrypted key" if is_malformed else error.strerror
        raise ConfigError(f"remote.cert and remote.key cannot be used ({cause}); check {remote.cert}") from None
    return context
