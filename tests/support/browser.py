"""Headless Chromium, watched for errors and for requests that leave the server under test."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser, Locator, Playwright, Route, expect

from support.calve import HANG_SECONDS

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium() -> str:
    """CALVE_CHROMIUM, or the one on PATH. Root on Debian gets it installed."""

    def found() -> str | None:
        return shutil.which("chromium") or shutil.which("chromium-browser")

    if chosen := os.environ.get("CALVE_CHROMIUM"):
        path = shutil.which(chosen)
        assert path, f"CALVE_CHROMIUM is {chosen}, which is no program"
        return path
    with (Path(os.environ["CALVE_CACHE"]) / "chromium.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not found() and os.geteuid() == 0 and shutil.which("apt-get"):
            quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            for action in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
                subprocess.run(["apt-get", "-qq", *action], env=quiet, check=True)
    path = found()
    assert path, "the web page's tests need Chromium: put `chromium` on PATH, or give its path in CALVE_CHROMIUM"
    return path


def launch(playwright: Playwright) -> Browser:
    """With a new, empty profile. Chromium cannot start its sandbox as root."""
    expect.set_options(timeout=HANG_SECONDS * 250)
    return playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS, chromium_sandbox=os.geteuid() != 0)


class Visitor:
    """One browser tab on the server at `origin`."""

    def __init__(self, browser: Browser, origin: str, **options) -> None:
        self.origin = origin
        self.problems: list[str] = []
        self.requests: list[str] = []
        self.expected_statuses: set[int] = set()  # Chromium logs every refused request as an error.
        self._context = browser.new_context(**options)
        self._context.route("**/*", self._check_request)
        self.page = self._context.new_page()
        self.page.on("console", self._check_message)
        self.page.on("pageerror", lambda error: self.problems.append(f"uncaught: {error}"))
        self.main = self.page.get_by_role("main")

    def _check_request(self, route: Route) -> None:
        self.requests.append(route.request.url)
        if route.request.url.startswith(f"{self.origin}/"):
            route.continue_()
        else:
            self.problems.append(f"a request for {route.request.url}")
            route.abort()

    def _check_message(self, message) -> None:
        is_expected = any(f"with a status of {status} " in message.text for status in self.expected_statuses)
        if message.type in ("error", "warning") and not is_expected:
            self.problems.append(f"console: {message.text}")

    def open(self, *namespace: str, **route: object) -> None:
        """Loads the page anew, as a bookmark does."""
        self.page.goto("about:blank")
        self.page.goto(f"{self.origin}/#/?{urlencode([*(('ns', level) for level in namespace), *route.items()])}")
        self.settle()

    def settle(self) -> None:
        expect(self.main.get_by_role("heading", level=1)).to_be_visible()
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def tab(self, title: str) -> None:
        link = self.page.get_by_role("navigation", name="Views of the table").get_by_role("link", name=title)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        self.settle()

    def card(self, title: str) -> Locator:
        return self.main.locator("section", has=self.page.get_by_role("heading", name=title))

    def close(self) -> None:
        self._context.close()
        assert self.problems == []
