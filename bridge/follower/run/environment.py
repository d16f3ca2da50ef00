"""The variables that make a program use the proxy and trust its authority, beside whatever it trusted before."""

import json
import os
import ssl
from collections.abc import Mapping
from pathlib import Path

from requests.utils import DEFAULT_CA_BUNDLE_PATH

from bridge.follower.run.certificates import TELEGRAM_HOST

PRELOAD = Path(__file__).with_name("preload")


def write_bundles(inherited: Mapping[str, str], authority_pem: bytes, folder: Path) -> dict[str, str]:
    """Each variable's file replaces the default, so it must hold what its readers would otherwise have read."""
    system = inherited.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile or DEFAULT_CA_BUNDLE_PATH
    fallbacks = {
        "SSL_CERT_FILE": system,
        "CURL_CA_BUNDLE": system,
        "REQUESTS_CA_BUNDLE": inherited.get("CURL_CA_BUNDLE") or DEFAULT_CA_BUNDLE_PATH,
        # These two add to a runtime's own list.
        "NODE_EXTRA_CA_CERTS": None,
        "THREADLINE_RUN_AUTHORITY": None,
    }
    variables = {}
    for name, fallback in fallbacks.items():
        before = inherited.get(name) or fallback
        (file := folder / f"{name.lower()}.pem").write_bytes(b"\n".join([*_read_bundle(before), authority_pem]))
        variables[name] = str(file)
    return variables


def proxy_variables(inherited: Mapping[str, str], proxy_url: str, relay_socket: Path) -> dict[str, str]:
    """Plain HTTP is left as it was. The preloaded code serves the libraries that ignore a proxy's variables."""
    direct = (inherited.get("no_proxy") or inherited.get("NO_PROXY", "")).split(",")
    still_direct = ",".join(entry for entry in direct if not _covers_telegram(entry))
    node_option = f"--require {json.dumps(str(PRELOAD / 'node.cjs'), ensure_ascii=False)}"
    variables = {
        "HTTPS_PROXY": proxy_url,
        "https_proxy": proxy_url,
        "NO_PROXY": still_direct,
        "no_proxy": still_direct,
        "THREADLINE_RUN_PROXY": proxy_url,
        "THREADLINE_RUN_SOCKET": str(relay_socket),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(PRELOAD), inherited.get("PYTHONPATH")))),
        "NODE_OPTIONS": f"{node_option} {inherited.get('NODE_OPTIONS', '')}".strip(),
    }
    if "*" in map(str.strip, direct):
        # The star had to go, and with it what kept plain HTTP from these.
        variables |= dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"), "")
    return variables


def link_bun_preload(inherited: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Bun's options cannot name a path with a space in it, and ours may have one."""
    (link := folder / "bun.cjs").symlink_to(PRELOAD / "bun.cjs")
    return {"BUN_OPTIONS": f"--preload={link} {inherited.get('BUN_OPTIONS', '')}".strip()}


def _read_bundle(name: str | None) -> list[bytes]:
    """requests also takes a folder. A name that leads nowhere gave no trust before, and gives none now."""
    if name is None:
        return []
    path = Path(name)
    return [file.read_bytes() for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if file.is_file()]


def _covers_telegram(entry: str) -> bool:
    """As loosely as any library reads it. The proxy itself goes by the user's whole list."""
    return TELEGRAM_HOST.endswith(entry.strip().lower().lstrip("*.").removesuffix(":443"))
