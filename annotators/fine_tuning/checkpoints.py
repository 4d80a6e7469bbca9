"""The file from which a stopped fine-tuning goes on."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ...schemas.files import write_atomically
from ..features.cache import checksum, writable_place
from .view import View

#: The files of so many runs stay in the cache. `annotate` may make six, to measure its accuracy.
KEPT = 6


class Saved(NamedTuple):
    """A run that has `done` so many steps."""

    view: View
    done: int
    arrays: Mapping[str, np.ndarray]


class Checkpoint:
    """`key` stands for all that decides the run: the photos, labels, backbone and settings."""

    def __init__(self, cache: Path, key: bytes) -> None:
        self.folder, self._key = writable_place(cache / "fine-tuning"), key
        self._file = self.folder / f"{key.hex()}.safetensors"

    def read(self) -> Saved | None:
        """None if there is no file, or if it is damaged."""
        damage = OSError, SafetensorError, KeyError, TypeError, ValueError
        with suppress(*damage), safe_open(self._file, "numpy") as file:
            facts = file.metadata()
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            saved = Saved(View.model_validate_json(facts["view"]), int(facts["done"]), arrays)
            if facts == self._facts(saved):
                return saved
        return None

    def write(self, saved: Saved) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in saved.arrays.items()}
        write_atomically(self._file, safetensors.numpy.save(arrays, self._facts(saved)))
        with suppress(OSError):  # another run may be deleting them too
            by_age = sorted(self.folder.glob("*.safetensors"), key=lambda f: f.stat().st_mtime)
            for old in by_age[:-KEPT]:
                old.unlink()

    def _facts(self, saved: Saved) -> dict[str, str]:
        view = saved.view.model_dump_json()
        digest = self._key + f"{view}{saved.done}".encode()
        for name in sorted(saved.arrays):
            digest = checksum(digest, saved.arrays[name])
        return {"view": view, "done": str(saved.done), "checksum": digest.hex()}
