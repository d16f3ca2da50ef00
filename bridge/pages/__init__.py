"""Serves the files of a web page. The dashboard and the sandbox each add their own to those in `shared/`."""

from pathlib import Path

from aiohttp import web

SHARED = Path(__file__).with_name("shared")
# Each page adds its own content security policy.
PAGE_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def page_file(folder: Path, name: str) -> web.Response | None:
    """The name is looked up and never joined to a path, so it cannot lead out of the folders."""
    file = {each.name: each for each in (*SHARED.iterdir(), *folder.iterdir())}.get(name)
    return web.Response(body=file.read_bytes(), content_type=_TYPES[file.suffix], charset="utf-8") if file else None
