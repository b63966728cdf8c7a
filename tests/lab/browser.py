"""Opens pages in the system's Chromium."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = [
    *("--headless", "--remote-debugging-port=0", "--no-first-run", "--disable-gpu"),
    *("--disable-quic", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--disable-extensions", "--disable-dev-shm-usage"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
_DRAWN = """() => [...document.querySelectorAll(".plotly-graph-div")]
    .every(div => div.querySelector(".main-svg .cartesianlayer .subplot"))"""


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    # Started here, so that it inherits the scheduling priority of a benchmark.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile, sync_playwright() as playwright:
        command = [CHROMIUM, *_FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                yield playwright.chromium.connect_over_cdp(_address(Path(profile), process))
            finally:
                process.terminate()


def _address(profile, process):
    file = profile / "DevToolsActivePort"
    while not (file.exists() and file.read_text()):
        if process.poll() is not None:
            raise RuntimeError(f"Chromium ended with {process.returncode}")
        time.sleep(0.05)
    return f"http://127.0.0.1:{file.read_text().split()[0]}"


@contextmanager
def visiting(browser, path, phone=False):
    """The page once every figure is drawn, with its faults and all that it asked for."""
    screen = {"width": 390 if phone else 1280, "height": 900}
    page = browser.new_page(viewport=screen, has_touch=phone, is_mobile=phone, offline=True)
    seen = SimpleNamespace(page=page, faults=[], requests=[])
    page.on("pageerror", lambda error: seen.faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and seen.faults.append(line.text))
    page.on("dialog", lambda dialog: (seen.faults.append("a dialog opened"), dialog.dismiss()))
    page.on("request", lambda request: seen.requests.append(request.url))
    page.goto(path.absolute().as_uri())
    # Polled from here: Playwright's own waiting needs eval, which the page forbids.
    for _ in range(600):
        if page.evaluate(_DRAWN):
            break
        page.wait_for_timeout(50)
    else:
        raise TimeoutError(f"{path} was not drawn: {seen.faults}")
    yield seen
    page.close()
