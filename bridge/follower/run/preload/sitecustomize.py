"""Loaded into each Python under `threadline run`, whatever its version, for libraries that ignore the variables.

aiohttp ignores HTTPS_PROXY, and many libraries trust only certifi's file. Connections to other hosts are left as they
are. Each module is changed as it is imported, so a Python that uses none of them starts no slower.
"""

import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

HOST = "api.telegram.org"
PROXY = os.environ.get("THREADLINE_RUN_PROXY")
AUTHORITY = os.environ.get("THREADLINE_RUN_AUTHORITY")


def patch_ssl(ssl):
    load = ssl.SSLContext.load_verify_locations

    def load_verify_locations(self, *args, **kwargs):
        load(self, *args, **kwargs)
        # A process may outlive the run, and its files.
        with suppress(FileNotFoundError):
            load(self, AUTHORITY)

    ssl.SSLContext.load_verify_locations = load_verify_locations


def patch_aiohttp(aiohttp):
    request, build_url = aiohttp.ClientSession._request, aiohttp.ClientSession._build_url

    def _request(self, method, str_or_url, **kwargs):
        if build_url(self, str_or_url).host == HOST:
            kwargs.update(proxy=PROXY)
        return request(self, method, str_or_url, **kwargs)

    aiohttp.ClientSession._request = _request


def patch_httpx(httpx):
    """A client that is given a transport, or told not to trust the environment, takes no proxy from it."""
    for client, transport in ((httpx.Client, httpx.HTTPTransport), (httpx.AsyncClient, httpx.AsyncHTTPTransport)):

        def _transport_for_url(self, url, usual=client._transport_for_url, transport=transport):
            if url.host != HOST:
                return usual(self, url)
            if not hasattr(self, "_to_telegram"):
                self._to_telegram = transport(proxy=httpx.Proxy(PROXY))
            return self._to_telegram

        client._transport_for_url = _transport_for_url


class Patcher:
    """A finder that patches a module just after its import."""

    def __init__(self, patches):
        self._patches = patches

    def find_spec(self, name, path=None, target=None):
        spec = PathFinder.find_spec(name, path) if name in self._patches else None
        if spec and spec.loader:
            run = spec.loader.exec_module

            def exec_module(module):
                run(module)
                self.patch(module)

            spec.loader.exec_module = exec_module
        return spec

    def patch(self, module):
        # A release that is built differently must still import.
        with suppress(AttributeError):
            self._patches[module.__name__](module)


def run_hidden_sitecustomize():
    """This file stands in front of the one that the system or the user may have."""
    here = __file__.rpartition(os.sep)[0]
    spec = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != here])
    if spec:
        spec.loader.exec_module(module_from_spec(spec))


if PROXY and AUTHORITY:
    PATCHES = {"ssl": patch_ssl, "aiohttp": patch_aiohttp, "httpx": patch_httpx}
    patcher = Patcher(PATCHES)
    sys.meta_path.insert(0, patcher)
    for imported in PATCHES.keys() & sys.modules.keys():
        patcher.patch(sys.modules[imported])
run_hidden_sitecustomize()
