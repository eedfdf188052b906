"""Headless Chromium, with its own traffic turned off."""

import contextlib
import os
import shutil

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1200,900",
)
PATIENCE_SECONDS = 120


@contextlib.contextmanager
def open_browser():
    """SPARRING_CHROMIUM and SPARRING_CHROMEDRIVER name the programs, where PATH does not."""
    webdriver = pytest.importorskip("selenium.webdriver")
    program = os.environ.get("SPARRING_CHROMIUM") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    driver = os.environ.get("SPARRING_CHROMEDRIVER") or shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*FLAGS, *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    # With the driver's path given, Selenium looks nothing up.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
    return browser.execute_script(script, selector)


def wait_until(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(browser, PATIENCE_SECONDS, 0.05).until(lambda _: condition())
