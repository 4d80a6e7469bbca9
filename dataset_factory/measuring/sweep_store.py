"""Keep the finished runs of a sweep, so that running it again computes only what is new."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..evaluation.gzsl import load_methods
from ..folder import Folder
from ..folder.stored_results import short_hash
from ..labelling.job import Annotation
from ..schemas.files import write_atomically
from ..schemas.manifest import DEFAULT
from .code_digest import code_digest
from .sweep_run import GzslPlan, Point, Run


class RunStore:
    """Each run's file is named by all that decides it: the data, the settings and the code."""

    def __init__(
        self, folder: Folder, jobs: Mapping[str, Annotation], gzsl: GzslPlan | None, features: str
    ) -> None:
        """`features` is the key of those that serve `gzsl`."""
        manifest = folder.manifest
        shared: list[object] = [
            manifest.config(DEFAULT).model_dump_json(include={"splits", "seen_attributes"}),
            manifest.model_dump_json(include={"classes", "source", "vocabulary"}),
        ]
        classes = []
        if gzsl:
            loaded = load_methods(gzsl.methods, gzsl.settings)
            classes = [method.kind for method in loaded.values()]
            settings = {name: repr(method.settings) for name, method in loaded.items()}
            shared += [settings, gzsl.signatures, gzsl.protocol, features]
        self._folder = folder.cache / "sweep"
        self._keys = {
            name: json.dumps(
                [
                    *(shared, code_digest([job.kind, *classes]), job.vectors),
                    *(job.spec.model_dump_json(), job.spec.settings.model_dump_json()),
                    [extractor.key for extractor in job.extractors.values()],
                ],
                default=np.ndarray.tolist,
            )
            for name, job in jobs.items()
        }

    def save(self, point: Point, run: Run) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        text = run.model_dump_json()
        write_atomically(self._path(point), f"{short_hash(text)} {text}".encode())

    def load(self, point: Point) -> Run | None:
        """None if the run is still to be made, or if its file fails its check."""
        with suppress(OSError, ValueError):
            check, _, text = self._path(point).read_bytes().decode().partition(" ")
            if check == short_hash(text):
                return Run.model_validate_json(text)
        return None

    def _path(self, point: Point) -> Path:
        key = hashlib.sha256(f"{self._keys[point.method]}{point}".encode()).hexdigest()
        return self._folder / f"{key[:32]}.run"
