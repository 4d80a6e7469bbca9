"""Finding one's way in the report, in a real browser."""

import pytest
from selenium.webdriver import Keys

import dataset_factory as api
from dataset_factory import Folder
from dataset_factory.editing import edit
from support.browser import DESKTOP, PHONE, choose, faults, press, until, visit
from support.toy import make_toy

LONG_NAMES = [f"Sparrow_of_the_northern_salt_marshes_and_dunes_{kind}" for kind in ("young", "old")]
CLASSES = ["fish crow", "American crow", "crow", "crown", "Indigo_Bunting", *LONG_NAMES]


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    """Five photos of each class, of which the page pictures four."""
    path = make_toy(tmp_path_factory.mktemp("report") / "birds", 5, class_names=CLASSES)
    api.noise(path, 0.5)
    api.report(path)
    return path


def in_view(browser, found):
    box = browser.execute_script("return arguments[0].getBoundingClientRect().toJSON()", found)
    return 0 <= box["top"] < PHONE[1] and 0 <= box["left"] < PHONE[0]


def search(view, query):
    box = view.find_element("css selector", "[type=search]")
    box.clear()
    box.send_keys(query)
    return view.find_element("class name", "matches").text


def test_a_link_takes_the_focus_along_and_works_twice_in_a_row(browser, full):
    visit(browser, api.report(full).path, PHONE)
    view = choose(browser, "guessed")
    link = view.find_elements("css selector", ".each tbody a")[-1]

    def title():
        return view.find_element("xpath", f".//h3[.='{link.text}']")

    for _ in range(2):
        browser.execute_script("scrollTo(0, 0); arguments[0].focus({preventScroll: true})", link)
        press(browser, Keys.ENTER)
        until(lambda: in_view(browser, title()))
        press(browser, Keys.TAB)
        assert browser.switch_to.active_element == title().find_element("xpath", "..//button")


def test_show_all_puts_the_focus_on_the_first_new_row(browser, birds):
    visit(browser, birds / "report.html", DESKTOP)
    view = choose(browser, "default")
    view.find_element("class name", "more-classes").send_keys(Keys.ENTER)
    press(browser, Keys.TAB)
    fifth = view.find_elements("css selector", ".gallery > div")[4]
    assert browser.switch_to.active_element == fifth.find_element("tag name", "button")


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_long_names_are_shown_whole(browser, birds, size):
    visit(browser, birds / "report.html", size)
    choose(browser, "default")
    cut = browser.execute_script(
        "return [...document.querySelectorAll('.heat span, .balance span')].filter("
        "s => s.scrollWidth > s.clientWidth + 1 || s.scrollHeight > s.clientHeight + 1"
        ").map(s => s.textContent)"
    )
    assert not cut and not faults(browser, size)


def test_on_a_phone_a_scrolled_table_still_names_the_method(browser, full):
    visit(browser, api.report(full).path, PHONE)
    table = browser.find_element("xpath", "//h2[.='Generalised zero-shot learning']/../div")
    browser.execute_script("arguments[0].scrollLeft = 9999", table)
    pinned = [cell.text.split() for cell in table.find_elements("css selector", "tbody th")]
    assert sorted(pinned) == [["guessed", "cada-vae"], ["guessed", "eszsl"]]


def test_only_wrong_counts_the_images_with_a_wrong_label(browser, birds):
    folder = Folder.open(birds)
    visit(browser, birds / "report.html", DESKTOP)
    for config in ("default", "walr-0.5"):
        labels = folder.labels(config).attributes
        wrong = (labels != folder.labels("default").attributes).any(axis=1)
        red = labels[:, :3].any(axis=1)
        view = choose(browser, config)
        view.find_element("css selector", "[type=checkbox]").click()
        assert search(view, "red") == f"{(wrong & red).sum()} of 90 images match."
        assert search(view, " ") == f"{wrong.sum()} of 90 images match."


def test_a_suspect_that_is_probably_wrong_is_not_called_best_left_alone(browser, full):
    labels = Folder.open(full).labels("guessed")
    suspect = {"id": labels.ids[0], "attribute": labels.names[0], "instead": labels.names[1]}
    suspect |= {"given": 1, "suggested": 1, "probability": 0.75}
    with edit(full) as editor:
        editor.put_result("guessed", "audit", {"estimated_rate": 0.1, "suspects": [suspect]})
    visit(browser, api.report(full).path, DESKTOP)
    shown = choose(browser, "guessed").find_element("css selector", ".suspects figure").text
    assert "Probably wrong" in shown and labels.names[1] in shown and "no change" not in shown


def test_search_takes_plurals_several_labels_and_parts_of_ids(browser, birds):
    labels = Folder.open(birds).labels("default")
    discs, squares = (labels.select(["red disc", "red square"]).attributes == 1).T
    visit(browser, birds / "report.html", DESKTOP)
    view = choose(browser, "default")
    expected = {
        **{"indigo bunting": 5, "Crow": 15, "cro": 20, "red disc": discs.sum()},
        **{"red discs": discs.sum(), "red discs red squares": (discs & squares).sum(), "4": 22},
    }
    assert {q: search(view, q) for q in expected} == {
        q: f"{count} of 90 images match." for q, count in expected.items()
    }


def test_the_class_of_exactly_that_name_comes_first(browser, birds):
    visit(browser, birds / "report.html", DESKTOP)
    view = choose(browser, "default")
    search(view, "crow")
    assert view.find_element("css selector", ".gallery h3").text == "crow seen"
