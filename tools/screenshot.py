"""Takes the README's picture of the real demo: python -m tools.screenshot"""

import base64
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "demo.png"
PHONE_WIDTH, HEIGHT = 390, 800
FRAME = """
main { display: flex; gap: 24px; width: max-content; padding: 16px }
img { border-radius: 14px; box-shadow: 0 0 0 1px #8885, 0 3px 12px #0003 }
"""
NO_CHROMIUM = "no Chromium on PATH; install it, or name its program in CHROMIUM"
# Without these, Chromium calls its maker's servers at every start.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_chromium() -> str | None:
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def new_browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = [*QUIET, "--no-first-run", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        with playwright.chromium.launch(executable_path=find_chromium(), args=flags) as browser:
            yield browser


@contextmanager
def new_page(**options: Any) -> Iterator[Page]:
    with new_browser() as browser:
        yield browser.new_page(**options)


@contextmanager
def demo_address(*command: str | Path, **options: Any) -> Iterator[str]:
    """Runs `threadline demo`, and ends it with Ctrl-C."""
    with subprocess.Popen([*command, "demo"], stdout=subprocess.PIPE, text=True, **options) as demo:
        try:
            if not (address := re.search(r"http://\S+", demo.stdout.readline() if demo.stdout else "")):
                raise RuntimeError("the demo printed no address")
            yield address[0]
        finally:
            demo.send_signal(signal.SIGINT)
    if demo.returncode:
        raise RuntimeError(f"the demo ended with status {demo.returncode}")


def say(page: Page, text: str) -> None:
    page.get_by_role("textbox").fill(text)
    page.get_by_role("textbox").press("Enter")


def shoot(page: Page, width: int, height: int = HEIGHT) -> str:
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("document.activeElement.blur()")
    return f'<img width="{width}" src="data:image/png;base64,{base64.b64encode(page.screenshot()).decode()}">'


def save_side_by_side(page: Page, shots: list[str], picture: Path) -> None:
    page.goto("about:blank")
    page.emulate_media(color_scheme="light")
    page.set_content(f"<style>{FRAME}</style><main>{''.join(shots)}</main>")
    page.locator("main").screenshot(path=picture, omit_background=True)
    print(picture)


def shoot_a_turn(page: Page) -> Iterator[str]:
    """Its progress once it has been steered, an approval, and the answer."""
    log = page.get_by_role("log")
    page.get_by_role("tab", name="backend").click()
    # A phone has neither.
    page.locator("#hints, #chats").evaluate_all("all => all.forEach(each => each.style.display = 'none')")
    say(page, "Add a rate limit to login")
    expect(log).to_contain_text("Read login.py")
    say(page, "No, keep the counts in Redis")
    expect(log).to_contain_text("Edit settings.py")
    yield shoot(page, PHONE_WIDTH)

    allow = page.get_by_role("button", name="✅ Allow", exact=True)
    expect(allow).to_be_visible()
    expect(page.locator("#pinned")).to_contain_text(re.compile("waiting", re.IGNORECASE))
    yield shoot(page, PHONE_WIDTH)

    allow.click()
    page.mouse.move(0, 0)
    expect(log).to_contain_text("All 12 tests pass")
    expect(page.locator("#pinned")).to_contain_text(re.compile("idle", re.IGNORECASE))
    expect(page.get_by_role("button", name="Stop", exact=True)).to_have_count(0)
    yield shoot(page, PHONE_WIDTH)


def main() -> None:
    if not find_chromium():
        sys.exit(NO_CHROMIUM)
    expect.set_options(timeout=30_000)
    viewport = {"width": PHONE_WIDTH, "height": HEIGHT}
    with (
        demo_address(sys.executable, "-m", "bridge") as address,
        new_page(viewport=viewport, device_scale_factor=1.5, locale="en-GB") as page,
    ):
        page.goto(address)
        save_side_by_side(page, list(shoot_a_turn(page)), PICTURE)


if __name__ == "__main__":
    main()
