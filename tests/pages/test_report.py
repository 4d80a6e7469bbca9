import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import Keys

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from support import cli
from support.browser import DESKTOP, PHONE, choose, faults, press, until, visit
from support.hub_samples import AWKWARD_NAMES, rows_of


def data_of(result):
    return json.loads(re.search(r'id="data">(.*?)</script>', result.path.read_text("utf-8"))[1])


def pixels(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1]))))


def by_id(path, config):
    return {row["id"]: row for rows in rows_of(path, config).values() for row in rows}


def test_the_page_needs_no_other_file_and_leaves_the_dataset_alone(full, tmp_path):
    manifest = (full / "manifest.json").read_bytes()
    result = api.report(full)
    page = result.path.read_text("utf-8")
    assert result.path == full / "report.html" and result.images == 72
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    assert str(tmp_path) not in page and (full / "manifest.json").read_bytes() == manifest
    for figure in ("0.912", "0.987", "53.5 ± 1.3", "38.6"):
        assert f"<td>{figure}</td>" in page
    assert page.count('class="chart"') == 2
    assert api.report(full).path.read_text("utf-8") == page


def test_exactly_the_wrong_and_missing_labels_are_marked(full):
    names, data = Folder.open(full).manifest.vocabulary.names, data_of(api.report(full))
    true, noisy = by_id(full, "default"), by_id(full, "walr-0.5")
    states = {(1, 1): "right", (1, 0): "wrong", (0, 1): "missed"}
    marked = set()
    for tile in data["configs"]["walr-0.5"]["gallery"]:
        pairs = zip(noisy[tile["id"]]["attributes"], true[tile["id"]]["attributes"], strict=True)
        expected = {n: states[pair] for n, pair in zip(names, pairs, strict=True) if any(pair)}
        assert {names[c]: s for s, cs in tile["labels"].items() for c in cs} == expected
        marked |= set(expected.values())
    assert marked == set(states.values())
    assert {s for t in data["configs"]["default"]["gallery"] for s in t["labels"]} == {"right"}


def test_boxes_are_the_objects_and_wrong_where_the_label_is(rendered, tmp_path):
    names = Folder.open(rendered).manifest.vocabulary.attributes
    rows, wrong = by_id(rendered, "walr-0.5"), 0
    for tile in data_of(api.report(rendered, tmp_path))["configs"]["walr-0.5"]["gallery"]:
        row = rows[tile["id"]]
        for box, brick, at in zip(tile["boxes"], row["objects"], row["locations"], strict=True):
            given = names[at["attribute"]]
            differs = (given.adjective, given.part) != (brick["color"], brick["shape"])
            assert box[:4] == brick["bbox"] and (box[5] == "wrong") == differs
            wrong += differs
    assert wrong


def test_the_heat_map_is_the_class_matrix_and_top_images_are_of_novel_attributes(full):
    folder, found = Folder.open(full), data_of(api.report(full, config="guessed"))["configs"]
    assert list(found) == ["guessed"]
    heat = pixels(found["guessed"]["heat"]["src"])
    np.testing.assert_allclose(heat.T / 254, folder.class_matrix("guessed"), atol=0.002)
    top = found["guessed"]["top"]
    vocabulary = folder.manifest.vocabulary
    assert tuple(vocabulary.names[row["attribute"]] for row in top) == vocabulary.novel
    assert all(pixels(tile["map"]).shape == (7, 7, 2) for row in top for tile in row["tiles"])
    tested = folder.labels("guessed").take(folder.labels("guessed").split != "train")
    for row in top:
        best = tested.ids[np.argsort(-tested.scores[:, row["attribute"]])[:5]]
        assert [tile["id"] for tile in row["tiles"]] == best.tolist()


def test_imported_photos_are_shown_only_on_request(imported):
    result = api.report(imported)
    assert not data_of(result)["images"] and "image/jpeg" not in result.path.read_text("utf-8")
    assert not list(imported.rglob("*.jpg"))
    assert len(data_of(api.report(imported, with_images=True))["images"]) == 72


def test_only_a_report_is_replaced(toy, tmp_path):
    with pytest.raises(DatasetFactoryError, match="is not a report"):
        api.report(toy, toy / "README.md")
    done = cli("report", toy, "--out", tmp_path / "new" / "page.html", "--json")
    assert json.loads(done.stdout)["size_bytes"] == (tmp_path / "new" / "page.html").stat().st_size


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_a_browser_shows_every_config_with_names_as_text(browser, full, size):
    visit(browser, api.report(full).path, size)
    for config in ("default", "walr-0.5", "guessed"):
        view = choose(browser, config)
        view.find_element("class name", "more-classes").click()
        titles = browser.execute_script(
            "return [...arguments[0].querySelectorAll('.gallery h3')].map(h => h.firstChild.data)",
            view,
        )
        assert set(AWKWARD_NAMES) <= set(titles) and len(titles) == 18
        assert not faults(browser, size)
    assert len(browser.find_elements("tag name", "script")) == 2
    assert not browser.find_elements("css selector", "[onerror]")
    assert len(view.find_elements("class name", "response")) == 15


def test_a_reader_can_filter_enlarge_and_sort_with_the_keyboard(browser, full):
    visit(browser, api.report(full).path, DESKTOP)
    view = choose(browser, "default")
    search, only_wrong = view.find_elements("css selector", ".controls input")
    search.send_keys("a: b")
    titles = [h.text for h in view.find_elements("css selector", ".gallery h3")]
    assert titles == ["a: b | c unseen"]
    view.find_element("class name", "frame").send_keys(Keys.ENTER)
    press(browser, Keys.ARROW_RIGHT)
    assert browser.find_element("tag name", "dialog").text.startswith("2 of 4")
    press(browser, Keys.ESCAPE)
    until(lambda: not browser.find_elements("tag name", "dialog"))
    only_wrong.send_keys(" ")
    assert not view.find_elements("css selector", ".gallery figure")
    view.find_element("class name", "heat").send_keys(Keys.ARROW_DOWN)
    expected = Folder.open(full).class_matrix("default")[0, 1]
    shown = view.find_element("tag name", "output").text
    assert shown == f"{AWKWARD_NAMES[0]} × red disc: {expected:.2f}"
    table = choose(browser, "guessed").find_element("class name", "figures")
    for first in ("0.500", "0.900"):
        heading = table.find_element("xpath", ".//button[.='AUROC']")
        heading.send_keys(Keys.ENTER)
        place = heading.find_element("xpath", "..").get_property("cellIndex") + 1
        assert table.find_element("css selector", f"td:nth-child({place})").text == first
    assert not faults(browser, DESKTOP)


def test_back_and_reloading_show_the_config_that_the_menu_names(browser, full):
    def named_and_shown():
        return browser.execute_script(
            "return [byId('config').value,"
            "document.querySelector('[data-config]:not([hidden])').dataset.config]"
        )

    visit(browser, api.report(full).path, DESKTOP)
    choose(browser, "walr-0.5")
    choose(browser, "guessed")
    browser.back()
    until(lambda: named_and_shown() == ["walr-0.5"] * 2)
    browser.refresh()
    until(lambda: named_and_shown() == ["walr-0.5"] * 2)


def test_a_suspect_has_its_picture_and_suggestion(browser, full):
    visit(browser, api.report(full).path, PHONE)
    suspect = choose(browser, "guessed").find_element("css selector", ".suspects figure")
    assert "Suggested: absent" in suspect.text and suspect.find_elements("tag name", "img")
