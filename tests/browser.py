"""Headless Chromium, with its own traffic turned off. The fixture `browser` shares one."""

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
DESKTOP, PHONE, LANDSCAPE = (1200, 800), (390, 844), (844, 390)
SCREENS = {"desktop": DESKTOP, "phone": PHONE, "landscape": LANDSCAPE}
#: The smallest real text that shows, in pixels, and how far the page scrolls sideways.
LAYOUT = """
const shown = [...document.querySelectorAll("body *")].filter(
  (each) => each.checkVisibility() && [...each.childNodes].some((n) => n.data?.trim()));
const root = document.documentElement;
return [Math.min(...shown.map((each) => parseFloat(getComputedStyle(each).fontSize))),
        root.scrollWidth - root.clientWidth];
"""
_open, _closing = [], contextlib.ExitStack()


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


@pytest.fixture
def browser():
    """At the desktop's size. A test fails if its pages threw an error or broke their policy."""
    if not _open:
        _open.append(_closing.enter_context(open_browser()))
    (browser,) = _open
    resize(browser, DESKTOP)
    yield browser
    browser.get("about:blank")
    set_offline(browser, False)
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(nextitem):
    """No other test meets the browser, since some count this process's children."""
    try:
        return (yield)
    finally:
        if nextitem is None or "browser" not in nextitem.fixturenames:
            _open.clear()
            _closing.close()


def resize(browser, screen):
    width, height = screen
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": screen != DESKTOP})


def set_offline(browser, is_offline):
    """Drops or restores the page's connection."""
    link = {"offline": is_offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
    browser.execute_cdp_cmd("Network.emulateNetworkConditions", link)


def assert_readable(browser):
    smallest, sideways = browser.execute_script(LAYOUT)
    assert smallest >= 12 and sideways <= 0, (smallest, sideways)


def screenshot(browser, path, screen=DESKTOP, whole=False):
    """With `whole`, the screen is as tall as the page."""
    resize(browser, screen)
    if whole:
        height = browser.execute_script("return document.documentElement.scrollHeight")
        resize(browser, (screen[0], height))
    browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    browser.save_screenshot(str(path))


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
    return browser.execute_script(script, selector)


def wait_until(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(browser, PATIENCE_SECONDS, 0.05).until(lambda _: condition())
