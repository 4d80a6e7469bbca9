"""Two tabs do random things, and the dataset must end as the pages said it would.

The expected state comes only from what was on screen when a key or a button was pressed.
DATASET_FACTORY_TEST_RUNS sets the number of seeds.
"""

import os
import random

import pytest
from selenium.webdriver import ActionChains, Keys

import dataset_factory as df
from dataset_factory.folder.review_record import ReviewRecord
from support.browser import DESKTOP, until, visit
from support.review_shapes import GIVEN, VOCABULARY, make_shapes, name_of, stored

STEPS = 45
#: Notes the screen at each input, and logs it if the page then takes an action.
WITNESS = """
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const texts = (selector, within) => all(selector, within).map((e) => e.textContent).join("; ");
let screen;
const look = (event) => (screen = {
  input: event.key ?? event.target.closest("button")?.id ?? "",
  clicked: event.key ? "" : texts(".name", event.target.closest("button") ?? event.target),
  photo: document.querySelector("#editor[aria-busy] .stage img")?.alt,
  loaded: document.querySelector("#editor .stage img")?.naturalWidth > 0,
  question: (event.target.closest(".question") ?? all(".question.active")[0])?.ariaLabel,
  questions: Object.fromEntries(all(".question").map((q) => [q.ariaLabel, {
    answer: texts("[aria-pressed=true] .name", q),
    guess: texts(".guess .name", q),
    keys: Object.fromEntries(all("kbd", q).map((k) => [k.textContent, k.nextSibling.textContent])),
  }])),
  tiles: all("#sheet figure").map((f) => ({
    photo: f.querySelector("img").alt, seen: f.matches(".seen"), answer: texts(".chip", f),
    origin: f.querySelector(".chip").classList[1],
    selected: !!f.querySelector("[aria-pressed=true]"),
  })).filter((tile) => tile.seen || tile.selected),
});
for (const type of ["keydown", "click"]) addEventListener(type, look, true);
const keep = Storage.prototype.setItem;
Storage.prototype.setItem = function (name, value) {
  keep.call(this, name, value);
  if (this !== localStorage) return;
  const { id, kind, action } = JSON.parse(value).request;
  const log = [...JSON.parse(sessionStorage.log ?? "[]"), [kind, action ?? id, screen]];
  keep.call(sessionStorage, "log", JSON.stringify(log));
};
"""
CANNOT_TELL, SKIPPED = "can't tell", "skipped"


@pytest.fixture(scope="module")
def original_shapes(tmp_path_factory):
    """Two questions that don't depend on each other, so that `Expected` stays simple."""
    vocabulary = VOCABULARY.select(VOCABULARY.names[:4])
    return make_shapes(tmp_path_factory.mktemp("tabs") / "shapes", vocabulary)


class Expected:
    """The answers by (photo, question), with undo and redo as the docs describe them."""

    def __init__(self, path):
        self.cells = {(p, q): text for p, own in stored(path).items() for q, text in own.items()}
        self.done, self.undone = {}, {}

    def take(self, tab, kind, action, screen):
        if kind == "answer":
            changes = {}
            for photo, new, shown in _meant(screen):
                if all(self.cells.get((photo, q), "") in (shown[q], new[q]) for q in shown):
                    changes |= self._set(photo, {SKIPPED: "", **new})
            self.undone = {key: own for key, own in self.undone.items() if own[0] != tab}
            self.done[action] = tab, changes
            return
        order = slice(None, None, 1 if kind == "undo" else -1)
        source, target = (self.done, self.undone)[order]
        if action not in source:  # the other tab was quicker
            return
        own = [key for key, (owner, _) in source.items() if owner == tab]
        assert action not in own[:-1]
        owner, changes = source.pop(action)
        for cell, states in changes.items():
            wanted, left = states[order]
            if cell[1] == SKIPPED or self.cells.get(cell, "") == left:
                self.cells[cell] = wanted
        target[action] = tab if kind == "undo" else owner, changes

    def _set(self, photo, new):
        changes = {(photo, q): (self.cells.get((photo, q), ""), text) for q, text in new.items()}
        self.cells |= {cell: text for cell, (_, text) in changes.items()}
        return {cell: states for cell, states in changes.items() if states[0] != states[1]}


def _meant(screen):
    """For each photo that an input was about: its new answers, and those that they replace."""
    pressed, questions = screen["input"], screen["questions"]
    if not (photo := screen.get("photo")):
        for tile in screen["tiles"]:
            shown = {"colour": "" if tile["origin"] in ("guess", "none") else tile["answer"]}
            if pressed.isdigit() and tile["selected"]:
                colour = (CANNOT_TELL, "red", "green", "blue")[int(pressed)]
                yield tile["photo"], {"colour": colour}, shown
            elif (
                pressed == "Enter" and tile["origin"] in ("guess", "given") and not tile["selected"]
            ):
                yield tile["photo"], {"colour": tile["answer"]}, shown
        return
    assert screen["loaded"]
    if pressed in ("ArrowRight", "skip"):
        yield photo, {SKIPPED: "yes"}, {}
        return
    if pressed in ("Enter", "accept"):
        new = {name: own["guess"] for name, own in questions.items() if own["guess"]}
    else:
        name = screen["question"]
        new = {name: screen["clicked"] or questions[name]["keys"][pressed]}
    yield photo, new, {name: questions[name]["answer"] for name in new}


class Run:
    def __init__(self, page, served, seed):
        self.page, self.browser, self.served = page, page.browser, served
        self.rng, self.expected = random.Random(seed), Expected(served.path)
        self.tabs = []
        self.browser.get("about:blank")
        for _ in range(2):
            self.browser.switch_to.new_window("window")
            self.tabs.append(self.browser.current_window_handle)
            script = {"source": f"(() => {{{WITNESS}}})()"}
            self.browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", script)
            visit(self.browser, served.url, DESKTOP)

    def step(self):
        steps = [self.key] * 5 + [self.click] * 3 + [self.undo] * 3 + [self.grid, self.visit] * 2
        steps += [self.switch] * 2 + [self.back, self.reload, self.cut, self.restart]
        self.rng.choice(steps)()

    def key(self):
        self._usually_wait()
        keys = ["1", "2", "3", "0", Keys.ENTER, Keys.ENTER, Keys.ARROW_RIGHT]
        self.page.press(*self.rng.choices(keys, k=self.rng.randint(1, 3)))

    def click(self):
        self._usually_wait()
        if self.page.texts("#editor"):
            target = self.rng.choice(["#accept", "#skip", "[aria-label=colour] button"])
            buttons = self.browser.find_elements("css selector", target)
            at = self.browser.execute_script(
                "scrollTo(0, 0); return arguments[0].map((e) => e.getBoundingClientRect())", buttons
            )
            self._click_at(self.rng.choice(at), self.rng.randint(1, 2))

    def grid(self):
        self.page.go(f"view=grid&origin=any&name=p00&at=-{self.rng.random()}")
        if self.served.relay.mode == "open":
            until(lambda: self.page.drawn() and self.page.texts("#sheet .seen"))
            self.page.press(Keys.ARROW_RIGHT, *[Keys.ARROW_RIGHT] * self.rng.randint(0, 3), " ")
            self.page.press(self.rng.choice("0123"), *[Keys.ENTER] * self.rng.randint(0, 2))

    def undo(self):
        self.page.press("z", held=[Keys.CONTROL, *[Keys.SHIFT] * (self.rng.random() < 0.3)])

    def visit(self):
        """Both tabs come to the same few photos."""
        self.page.go(f"view=label&photo={name_of(GIVEN + self.rng.randrange(3))}")

    def back(self):
        if self.browser.execute_script("return navigation.canGoBack"):
            self.browser.back()
            if not self.browser.current_url.startswith(self.served.url):
                self.browser.get(self.served.url)

    def reload(self):
        self.served.relay.mode = "open"
        self.browser.refresh()

    def cut(self):
        self.served.relay.mode = self.rng.choice(["cut", "deaf"])
        self.key()

    def restart(self):
        self.served.stop()
        self.page.press("1", Keys.ENTER)
        self.served.start()
        self.served.relay.mode = "open"
        for _ in self.tabs:
            self.browser.get(self.served.url)
            self.switch()

    def switch(self):
        """What this tab did is stored first, so that the order of all actions is known."""
        self.served.relay.mode, tab = "open", self.browser.current_window_handle
        quiet = "return store.status && !store.unsent() && !store.locked()"
        until(lambda: self.browser.execute_script(quiet))
        log = "const { log = '[]' } = sessionStorage; delete sessionStorage.log;"
        for entry in self.browser.execute_script(f"{log} return JSON.parse(log)"):
            self.expected.take(tab, *entry)
        assert self._held() == {cell: text for cell, text in self.expected.cells.items() if text}
        self.browser.switch_to.window(self.tabs[self.tabs.index(tab) - 1])

    def _held(self):
        skipped = ReviewRecord.read(df.Folder.open(self.served.path)).skipped
        return Expected(self.served.path).cells | {(p, SKIPPED): "yes" for p in skipped}

    def _usually_wait(self):
        if self.rng.random() < 0.8 and self.served.relay.mode == "open":
            until(lambda: self.page.drawn() and not self.page.texts("section[aria-busy=true]"))

    def _click_at(self, box, times):
        chain = ActionChains(self.browser, 0)
        chain.w3c_actions.pointer_action.move_to_location(int(box["x"]) + 9, int(box["y"]) + 9)
        (chain.click() if times == 1 else chain.double_click()).perform()


@pytest.mark.parametrize("seed", range(int(os.environ.get("DATASET_FACTORY_TEST_RUNS", 1))))
def test_the_dataset_holds_exactly_what_the_pages_showed_as_saved(page, served, seed):
    run = Run(page, served, seed)
    for _ in range(4):  # on a busy machine, many inputs come too early to count
        for _ in range(STEPS):
            run.step()
        for _ in run.tabs:
            run.switch()
        if (actions := len(run.expected.done) + len(run.expected.undone)) > 5:
            break
    assert actions > 5
    df.validate(served.path)
