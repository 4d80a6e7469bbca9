"""Using the review page as a person does, through what it shows."""

from selenium.webdriver import ActionChains, Keys

from dataset_factory.review.server import ReviewServer
from dataset_factory.review.session import Session
from support.browser import until

_SHOWN = "[...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())"


class Served:
    """A dataset's review server, which can be stopped and started again."""

    def __init__(self, path, relay=None, **options):
        self.path, self.relay, self._options, self.server = path, relay, options, None
        self.start()

    def start(self):
        self.session = Session(self.path, {}, 0)
        self.session.sync("first", [], [])
        self._wait_for_jobs()
        self.server = ReviewServer(self.session, **self._options)
        self.url = self.server.url
        if self.relay:
            self.relay.target = self.server.port
            self.url = self.url.replace(f":{self.server.port}/", f":{self.relay.port}/")

    def stop(self):
        if self.server:
            self.server.stop()
            self._wait_for_jobs()
        self.server = None

    close = stop

    def _wait_for_jobs(self):
        until(lambda: not any(job.running for job in self.session.jobs.values()))


class Page:
    def __init__(self, browser):
        self.browser = browser

    def texts(self, selector):
        return self.browser.execute_script(f"return {_SHOWN}.map((e) => e.textContent)", selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def find(self, selector, text=""):
        script = f"return {_SHOWN}.find((e) => e.textContent.includes(arguments[1]))"
        return until(lambda: self.browser.execute_script(script, selector, text))

    def click(self, selector, text="", times=1):
        """In the middle of the screen, or as low as the photo above it needs."""
        found = self.find(selector, text)
        self.browser.execute_script(
            "arguments[0].scrollIntoView({block: 'center'}); scrollBy(0, -innerHeight / 5)", found
        )
        if times == 1:
            return found.click()
        return ActionChains(self.browser, duration=0).double_click(found).perform()

    def press(self, *keys, held=()):
        chain = ActionChains(self.browser)
        for key in held:
            chain.key_down(key)
        chain.send_keys(*keys)
        for key in held:
            chain.key_up(key)
        chain.perform()

    def go(self, address):
        self.browser.execute_script("location.hash = arguments[0]", address)

    def photo(self, other_than=None):
        """The large photo, once it has been on screen long enough to be answered."""

        def ready():
            found = self.text("section[aria-busy=false] .about").partition(" ·")[0]
            return found != other_than and found

        return until(ready)

    def choose(self, question, option):
        self.click(f"[aria-label={question}] .name", option)

    def answers(self, kind="[aria-pressed=true]"):
        """By question, the editor's options that are shown as answers, or else as `kind`."""
        return self.browser.execute_script(
            "return Object.fromEntries([...document.querySelectorAll('.question')].map((q) => ["
            "q.ariaLabel, [...q.querySelectorAll(arguments[0] + ' .name')].map((e) =>"
            "e.textContent).join('; ')]).filter(([, text]) => text))",
            kind,
        )

    def said(self, word):
        until(lambda: self.text("#saved") == word)

    def undo(self, name, redo=False):
        self.press("z", held=[Keys.CONTROL, *[Keys.SHIFT] * redo])
        told = f"{'Did again:' if redo else 'Took back'} {name}"
        until(lambda: self.text("#last") == told and self.drawn())

    def drawn(self):
        return self.browser.execute_script("return document.body.ariaBusy === 'false'")

    def tiles(self, total=""):
        """The ids on a page of Browse or Grid, once it says that `total`."""
        until(lambda: self.drawn() and (found := self.text("#total")) and total in found)
        return self.texts("#sheet .link")

    def tile(self, photo):
        found = f"#sheet .frame:has([alt='{photo}'])"
        self.browser.execute_script(
            "arguments[0].scrollIntoView({block: 'center'})", self.find(found)
        )
        until(lambda: self.texts(f".seen:has([alt='{photo}'])"))
        return found

    def caption(self, photo):
        return self.texts(f"figure:has([alt='{photo}']) figcaption div > *")
