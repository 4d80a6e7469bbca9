"""The page in a real browser, as a person uses it, slips included."""

import pytest
from selenium.webdriver import ActionChains, Keys

import dataset_factory as df
from dataset_factory.folder.review_record import ReviewRecord
from support.browser import PHONE, faults, until, visit
from support.review_page import Page
from support.review_shapes import GIVEN, MARKUP, NUMBERS, PHOTOS, guess, name_of, stored
from support.reviewing import answer, send

FIRST, SECOND, THIRD = (name_of(GIVEN + n) for n in range(3))


def second_tab(browser, url):
    browser.switch_to.new_window("tab")
    browser.get(url)
    return Page(browser)


def skipped(path):
    return ReviewRecord.read(df.Folder.open(path)).skipped


def test_undo_takes_back_a_wrong_skip_or_digit_and_nothing_before_it(page, shapes):
    assert page.photo() == FIRST
    page.press(Keys.ENTER)
    page.photo(FIRST)
    page.press(Keys.ARROW_RIGHT)
    page.photo(SECOND)
    page.undo(f"the skip of {SECOND}")
    assert page.photo() == SECOND and not skipped(shapes)
    page.press("1")
    page.undo(f"colour: red for {SECOND}")
    assert page.photo() == SECOND and not page.answers()
    assert (stored(shapes)[FIRST], stored(shapes)[SECOND]) == (guess(FIRST), {})
    page.undo(f"colour: red for {SECOND}", redo=True)
    assert stored(shapes)[SECOND] == {"colour": "red"}

    page.photo()
    page.press("blue", Keys.ENTER)  # the focus is still on the page, and no letter is a command
    until(lambda: stored(shapes)[SECOND] == {"colour": "blue"})
    assert stored(shapes)[FIRST] == guess(FIRST)


def test_undo_is_of_this_tab_whatever_another_did_and_outlives_a_restart(page, served, shapes):
    page.photo()
    page.press("2")
    page.said("Saved")
    first_tab = page.browser.current_window_handle
    other = second_tab(page.browser, served.url).photo()
    assert other not in (FIRST, SECOND, THIRD)
    page.press(Keys.ARROW_RIGHT)
    page.said("Saved")
    page.browser.switch_to.window(first_tab)
    page.undo(f"colour: green for {FIRST}")
    assert stored(shapes)[FIRST] == {}

    served.stop()
    served.start()
    assert skipped(shapes) == {other}
    second_tab(page.browser, served.url).said("Saved")
    page.undo(f"the skip of {other}")
    assert page.photo() == other and not skipped(shapes)


def test_no_click_or_key_answers_a_photo_that_was_not_seen(page, served, shapes):
    page.photo()
    page.click("#accept", times=2)
    assert page.photo(FIRST) == SECOND
    served.relay.hold(b"GET /photo")
    page.go(f"view=label&photo={name_of(99)}")
    until(lambda: page.text("#editor .about").startswith(name_of(99)))
    page.press("1", Keys.ENTER)
    served.relay.hold(None)
    assert page.photo() == name_of(99)
    page.go("view=check")
    page.photo(name_of(99))
    page.click("#keep", times=2)
    assert page.photo(name_of(0)) == name_of(1)
    page.said("Saved")
    assert set(df.Folder.open(shapes).reviewed()) == {FIRST, name_of(0)}


def test_check_names_its_outcomes_and_another_answer_returns_to_it(page, shapes):
    page.go("view=check")
    assert page.photo(FIRST) == name_of(0) and page.text("#check .about").endswith("3 left")
    assert page.texts("#check .main span") == ["Change to “green”"]
    page.press(Keys.ENTER)
    page.photo(name_of(0))
    assert page.texts("#check .main span") == ["Keep “green”"]
    page.press(Keys.ENTER)
    assert page.photo(name_of(1)) == name_of(2)
    page.click("#other")
    until(lambda: page.text("#editor[aria-busy=false] .about").startswith(name_of(2)))
    page.press("2", Keys.ENTER)
    until(lambda: page.text("#check .empty") == "No doubtful answer is left.")
    assert [stored(shapes)[name_of(n)]["colour"] for n in range(3)] == ["green"] * 3
    assert len(df.Folder.open(shapes).reviewed()) == 3
    page.click("#audit")
    assert page.photo() == name_of(4)  # without a reload


def test_a_stale_tab_overwrites_nothing_and_says_so(page, served, shapes):
    page.go("view=check")
    page.photo(FIRST)
    send(served.server.url, answer(name_of(0), {"colour": "red"}, colour="blue"))
    page.click("#change")
    page.said("Not saved")
    assert f"{name_of(0)}: its colour was changed to “blue”" in page.text("#refusals")
    assert stored(shapes)[name_of(0)]["colour"] == "blue"


def test_with_the_server_down_one_answer_is_kept_and_no_more_are_taken(page, served, shapes):
    page.photo()
    served.relay.hold(b"POST /api/sync")
    page.press(Keys.ENTER)
    page.photo(FIRST)
    served.stop()
    served.relay.hold(None)
    page.said("Not saved")
    page.press("1", Keys.ENTER, Keys.ARROW_RIGHT)
    assert page.photo() == SECOND and "keeps 1 unsaved action" in page.text("#problem")
    served.start()
    until(lambda: "Open the link" in page.text("#problem"))
    page.browser.get(served.url)
    page.said("Saved")
    assert (stored(shapes)[FIRST], stored(shapes)[SECOND]) == (guess(FIRST), {})


def test_the_grid_shows_nothing_as_saved_or_found_while_the_connection_is_cut(page, served, shapes):
    page.go("view=grid")
    page.tiles()
    page.click(page.tile(FIRST))
    served.relay.hold(b"POST /api/sync")
    page.press("2")
    served.relay.mode = "deaf"
    served.relay.hold(None)
    page.said("Not saved")
    assert page.caption(FIRST) == ["green", "not saved yet"]
    page.go("view=grid&question=bar")
    until(lambda: not page.texts("#sheet figure"))
    served.relay.mode = "open"
    assert page.tiles() and not page.text("#problem") and page.text("#saved") == "Saved"
    assert stored(shapes)[FIRST] == {"colour": "green"}
    assert len(ReviewRecord.read(df.Folder.open(shapes)).done) == 1


def test_a_guess_never_looks_like_an_answer_or_takes_the_place_of_one(page, shapes):
    page.photo()
    guessed = {name: text for name, text in guess(FIRST).items() if name != "width"}
    assert page.answers() == {} and page.answers(".guess") == guessed
    page.press("0", Keys.ENTER)
    page.photo(FIRST)
    page.browser.back()
    assert page.photo(SECOND) == FIRST
    assert page.answers()["colour"] == "can't tell" and not page.answers(".guess")
    page.press(Keys.ENTER)
    page.photo(FIRST)
    assert stored(shapes)[FIRST] == guess(FIRST) | {"colour": "can't tell"}


def test_the_grid_corrects_the_selected_confirms_the_rest_and_skips_no_photo(page, shapes):
    page.go("view=grid&origin=model")
    first = page.tiles(f"{PHOTOS - GIVEN} photos, page 1 of 2")
    assert page.texts("#sheet h3")[0].startswith("Guess: red")
    page.click(page.tile(first[0]))
    last = page.find(page.tile(first[2]))
    ActionChains(page.browser, 0).key_down(Keys.SHIFT).click(last).key_up(Keys.SHIFT).perform()
    page.click("#giving .choices .name", "blue")
    page.tile(first[4])
    page.click(f"figure:has([alt='{first[4]}']) .other", "or green")
    page.tile(first[3])
    page.press(Keys.ENTER)
    page.said("Saved")
    now = stored(shapes)
    assert [now[photo]["colour"] for photo in first[:5]] == ["blue"] * 3 + ["red", "green"]
    assert now[first[-1]] == {}  # it has not been on screen
    page.press("z", held=[Keys.CONTROL])
    until(lambda: page.drawn() and page.caption(first[3]) == ["red", "guess"])
    assert page.caption(first[0]) == ["blue", "saved"]
    page.click("[data-turn='1']")
    assert sorted(first + page.tiles("page 2 of 2")) == [name_of(n) for n in range(GIVEN, PHOTOS)]


def test_search_finds_a_photo_whose_editor_returns_to_the_search(page, shapes):
    page.go("view=browse")
    page.tiles(f"{PHOTOS} photos")
    page.find("[name=name]").send_keys("P07 PNG", Keys.ENTER)
    assert page.tiles("10 photos") == [name_of(n) for n in range(70, 80)]
    page.click("#sheet .frame:has([alt='p073.png'])")
    page.photo()
    page.choose("number", "twelve")
    page.click("#back")
    assert len(page.tiles("10 photos")) == 10 and "number: twelve" in page.caption("p073.png")
    assert stored(shapes)["p073.png"] == {"number": "twelve"}
    page.find("[name=phrase]").send_keys("dark", Keys.ENTER)
    until(lambda: page.texts("#sheet .link")[:1] == ["p079.png"])
    page.click("#sheet .frame:has([alt='p073.png'])")
    page.click("#similar")
    assert page.tiles(f"{PHOTOS - 73} photos")[:2] == ["p073.png", "p074.png"]


def test_options_keep_their_places_and_conditions_and_descriptions_show(page, shapes):
    for last in (None, FIRST):
        page.photo(last)
        assert page.texts("[aria-label=number] .name") == [*NUMBERS, "can't tell"]
        page.press(Keys.ARROW_RIGHT)
    page.photo(SECOND)
    assert page.texts("[aria-label=colour] small") == [MARKUP]
    assert page.texts("[aria-label=width] > small") == ["Only for bar: yes"]
    page.press("3", "2", "4", "1", "2")  # a digit moves on, past a question that doesn't apply
    expected = {"colour": "blue", "bar": "no", "number": "four", "extras": f"dot; {MARKUP}"}
    assert page.answers() == expected
    page.choose("bar", "yes")
    page.choose("width", "wide")
    page.said("Saved")
    assert stored(shapes)[THIRD] == expected | {"bar": "yes", "width": "wide"}


def test_a_point_is_placed_only_on_request_and_can_be_removed(page, shapes):
    def points():
        return df.Folder.open(shapes).labels().locations.xy.round(2).tolist()

    page.photo()
    page.press("1")
    page.click("#editor .picture")
    page.said("Saved")
    assert not points()
    page.click("#place")
    page.press(*[Keys.ARROW_RIGHT] * 10, Keys.ENTER)
    page.said("Saved")
    assert points() == [pytest.approx([0.7, 0.5])]
    page.click("#unplace")
    page.said("Saved")
    assert not points()
    page.undo(f"the points on {FIRST}")
    assert points() == [pytest.approx([0.7, 0.5])]


def test_the_keyboard_reaches_the_next_page_and_a_tile_in_a_few_steps(page, shapes):
    page.go("view=grid&origin=model")
    second = page.tiles()[1]
    page.tile(second)
    page.press(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT, Keys.SPACE, "green", Keys.ENTER)
    until(lambda: stored(shapes)[second] == {"colour": "green"})
    page.press(Keys.TAB, Keys.ENTER)
    page.tiles("page 2 of 2")


def test_the_sample_is_blind_and_only_it_gives_a_figure(page, served, shapes):
    for number in range(GIVEN, GIVEN + 12):  # guesses, accepted unseen
        send(served.server.url, answer(name_of(number), **guess(name_of(number))))
    page.go("view=progress")
    until(lambda: "18 of 130 photos have answers. Nobody has measured" in page.text("#standing"))
    page.click("#draw")
    drawn = page.photo()
    assert not page.answers(".guess") and "random sample" in page.text("#editor .about")
    page.press(Keys.ENTER)
    assert page.text("#last") == "Answer colour, or skip the photo."
    page.go(f"view=grid&name={drawn}")
    assert page.tiles("1 photo") and page.caption(drawn) == ["no answer", ""]

    view = served.session.view()
    for at, photo in enumerate(view.now.labels.ids[view.sample[:40]]):
        wrong = {"colour": "green" if guess(photo)["colour"] == "red" else "red"} if at % 2 else {}
        answers = guess(photo) | wrong
        send(served.server.url, answer(photo, **answers))
    page.go("view=progress")
    until(lambda: "on 40 photos" in page.text("#standing"))
    assert page.texts("#figures tr:nth-child(2) td")[:2] == ["colour", "50%"]
    assert "60 photos left" in page.text("#advice")


def test_the_first_model_shows_without_a_reload(browser, served, shapes):
    fitted, served.session._model = served.session._model, type(served.session._model)()
    visit(browser, served.url, PHONE)
    page = Page(browser)
    photo = page.photo()
    assert fitted.predicted and not page.answers(".guess")
    served.session.jobs["fit"].start()
    until(lambda: page.answers(".guess").get("colour") == guess(photo)["colour"])
    browser.get("about:blank")


def test_every_view_fits_a_small_phone(browser, served, shapes):
    visit(browser, served.url, size := (320, 600))
    page = Page(browser)
    page.photo()
    page.choose("colour", "green")
    page.click("#accept")
    page.said("Saved")
    assert stored(shapes)[FIRST] == guess(FIRST) | {"colour": "green"}
    for view, shown in (("label", "#editor"), ("check", "#keep"), ("grid", "#confirm")):
        page.go(f"view={view}")
        page.find(shown)
        assert not faults(browser, size), view
    browser.get("about:blank")
