"""Long work that the page doesn't wait for."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from ..parallel.progress import log
from ..schemas.errors import DatasetFactoryError

Result = TypeVar("Result")


class Background(Generic[Result]):
    """Runs `work` on a thread. Starts that come while it runs make it run once more."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self._wanted = False
        self.running = False
        self.runs = 0
        self.result: Result | None = None
        self.error: str | None = None

    def start(self) -> None:
        with self._lock:
            self._wanted = True
            if not self.running:
                self.running = True
                threading.Thread(target=self._run, daemon=True).start()

    def start_once(self) -> None:
        if not (self.runs or self.running):
            self.start()

    def status(self) -> dict[str, object]:
        return {"running": self.running, "runs": self.runs, "error": self.error}

    def _run(self) -> None:
        while self._take_turn():
            try:
                self.result, self.error = self._work(), None
            except (DatasetFactoryError, OSError) as error:
                self.error = str(error)
            except Exception as error:  # a fault of ours must not end the labelling
                log.exception("Work in the background failed.")
                self.error = repr(error)
            self.runs += 1

    def _take_turn(self) -> bool:
        with self._lock:
            self.running, self._wanted = self._wanted, False
            return self.running
