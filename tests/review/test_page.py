"""The page in a real browser, as a person uses it."""

from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

import dataset_factory as df
from support.browser import DESKTOP, PHONE, faults, press, until, visit
from support.reviewing import LABELLED, MARKUP, NAMES, WRONG, answer, ask, labels_of, truth


class Page:
    """Each action is done with the mouse, or with the keyboard alone."""

    def __init__(self, browser, keyboard):
        self.browser, self.keyboard = browser, keyboard

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.offsetParent)"
        return self.browser.execute_script(f"{script}.map(e => e.textContent)", selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def find(self, selector, text=""):
        def found():
            every = self.browser.find_elements("css selector", selector)
            return [e for e in every if text in e.get_property("textContent")]

        return until(found)[0]

    def do(self, keys, selector, text=""):
        if self.keyboard:
            press(self.browser, *keys)
        else:
            self.click(self.find(selector, text))

    def click(self, element):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def activate(self, selector, text=""):
        """For what has no key of its own: Tab to it and press Enter."""
        element = self.find(selector, text)
        if not self.keyboard:
            return self.click(element)
        for _ in range(40):
            if self.browser.switch_to.active_element == element:
                return press(self.browser, Keys.ENTER)
            press(self.browser, Keys.TAB)
        raise AssertionError(f"Tab doesn't reach {selector}")

    def photo(self):
        return self.text("#label .about").partition(" ·")[0]

    def next_photo(self, last=""):
        return until(lambda: (found := self.photo()) != last and found)

    def said(self, word):
        until(lambda: self.text("#saved") == word)

    def ticked(self):
        pressed = self.text("#questions [aria-pressed=true]")
        return [int(name in pressed) for name in NAMES]


@pytest.fixture(
    params=[(False, DESKTOP), (True, DESKTOP), (False, PHONE), (True, PHONE)],
    ids=["mouse", "keyboard", "phone", "phone-keyboard"],
)
def page(request, browser, link):
    keyboard, size = request.param
    visit(browser, link, size)
    yield Page(browser, keyboard)
    assert not faults(browser, size)
    assert not browser.find_elements("css selector", "[onerror]")
    browser.get("about:blank")


def test_label_correct_place_undo_retrain_reload_and_go_back(page, browser, discs, link):
    first = page.next_photo()
    until(lambda: any(page.ticked()))
    guess = page.ticked()
    assert guess[:3] == truth(first)[:3]
    page.do([Keys.ENTER], "#accept")
    second = page.next_photo(first)
    page.said("Saved")
    assert labels_of(discs, first) == guess
    assert df.Folder.open(discs).reviewed() == {first: [0, 1, 2, 3]}

    until(lambda: any(page.ticked()))
    other = (page.ticked().index(1) + 1) % 3
    page.do([str(other + 1)], "#questions button", NAMES[other])
    if page.keyboard:
        press(browser, "p", *[Keys.ARROW_RIGHT] * 10, Keys.ENTER)
    else:
        picture = page.find("#label .picture")
        browser.execute_script("scrollTo(0, 0)")
        across = round(0.2 * picture.size["width"])
        ActionChains(browser).move_to_element_with_offset(picture, across, 0).click().perform()
    page.do([Keys.ARROW_DOWN, "0"], ".question:last-child button", "can't tell")
    page.do([Keys.ENTER], "#accept")
    third = page.next_photo(second)
    page.said("Saved")
    assert labels_of(discs, second) == [*(int(c == other) for c in range(3)), -1]
    placed = df.Folder.open(discs).labels().align([second]).locations
    assert placed.attribute.tolist() == [other]
    np.testing.assert_allclose(placed.xy, [[0.7, 0.5]], atol=0.01)

    browser.refresh()
    assert page.next_photo() == third
    browser.back()
    assert page.next_photo(third) == second and page.ticked()[other]
    page.do(["u"], "#undo")
    page.said("Undone")
    assert labels_of(discs, second) == [-1] * 4 and labels_of(discs, first) == guess

    runs = ask(link, "status")["training"]["runs"]
    page.do(["r"], "#retrain")
    until(lambda: ask(link, "status")["training"]["runs"] > runs)
    until(lambda: page.text("#counts").startswith(f"{LABELLED + 1} of"))
    assert page.text("#questions").count(MARKUP) == 1 and browser.title.startswith(MARKUP)


def test_check_a_suspect_and_click_a_wrong_photo_off(page, browser, discs):
    page.next_photo()
    page.activate("nav a", "Check")
    until(lambda: page.text("#check .about").startswith(f"{WRONG} ·"))
    assert page.text("#check h2") == NAMES[1] and NAMES[0] in page.text("#check .suggestion")
    page.do(["x"], "#reject")
    page.said("Saved")
    assert labels_of(discs, WRONG)[1] == 1 and df.Folder.open(discs).reviewed() == {WRONG: [1]}
    page.do(["u"], "#undo")
    page.said("Undone")
    until(lambda: page.text("#check .about").startswith(f"{WRONG} ·"))
    page.do([Keys.ENTER], "#agree")
    page.said("Saved")
    assert labels_of(discs, WRONG) == truth(WRONG)

    page.activate("nav a", "Browse")
    until(lambda: page.text("#total").startswith("60 photos"))
    page.find("[name=attribute]").send_keys("<")
    page.find("[name=origin]").send_keys("came")
    until(lambda: page.text("#total").startswith(f"{LABELLED // 2} photos"))
    assert parse_qs(urlsplit(browser.current_url).fragment)["attribute"] == [MARKUP]
    shown = page.texts("#browse figure a")[0].partition(" ·")[0]
    page.activate("#browse .frame")
    until(lambda: labels_of(discs, shown) == [*truth(shown)[:3], 0])
    page.said("Saved")
    browser.refresh()
    until(lambda: page.text("#total").startswith(f"{LABELLED // 2 - 1} photos"))


def test_a_second_tab_is_told_that_its_answer_came_too_late(browser, link, discs):
    visit(browser, f"{link}#view=label&photo=30", DESKTOP)
    page = Page(browser, keyboard=True)
    page.next_photo()
    ask(link, "answer", answer("30", truth(30)))
    press(browser, "2", Keys.ENTER)
    page.said("Not saved")
    assert "30 is not saved" in page.text("#problem") and labels_of(discs, "30") == truth(30)
    browser.get("about:blank")
