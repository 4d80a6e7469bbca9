"""Headless Chromium, for using our pages as a person does."""

import os
import shutil
import time
from contextlib import contextmanager

_FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
    *("disable-background-networking", "disable-component-update", "disable-dev-shm-usage"),
)
DESKTOP, PHONE = (1280, 900), (375, 760)


def programs():
    """The browser and its driver, or None if either is not on the path."""
    found = (
        shutil.which("chromium") or shutil.which("chromium-browser"),
        shutil.which("chromedriver"),
    )
    return found if all(found) else None


@contextmanager
def chromium():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location, driver = programs()
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*_FLAGS, *["no-sandbox"] * as_root):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def visit(browser, page, size):
    metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size == PHONE}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(page if isinstance(page, str) else page.resolve().as_uri())


def until(condition, seconds=120):
    """Wait for `condition()` to hold, and give its value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.03)
    return found


def press(browser, *keys):
    from selenium.webdriver import ActionChains

    ActionChains(browser).send_keys(*keys).perform()


def choose(browser, config):
    """Pick a config, and give its part of the page once that is drawn."""
    from selenium.webdriver.support.ui import Select

    Select(browser.find_element("id", "config")).select_by_visible_text(config)
    view = browser.find_element("css selector", f'[data-config="{config}"]')
    until(lambda: view.find_elements("tag name", "canvas"))
    return view


def faults(browser, size):
    """Console messages, pictures that failed, and a page wider than the screen."""
    found = [entry["message"] for entry in browser.get_log("browser")]
    broken, width = browser.execute_script(
        "return [[...document.images].filter(i => i.complete && !i.naturalWidth).length,"
        "document.documentElement.scrollWidth]"
    )
    found += [f"{broken} broken pictures"] * bool(broken)
    return found + [f"the page is {width} pixels wide"] * (width > size[0])
