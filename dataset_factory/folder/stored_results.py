"""A GZSL or forest result is stored under a key made from the options that it was run with."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..schemas.manifest import Config


class StoredResult(NamedTuple):
    """One method's `figures`, under their `key` in the manifest."""

    key: str
    setup: dict[str, str]
    figures: Mapping[str, Any]


def by_setup(figures: Mapping[str, Any], setup: Mapping[str, str]) -> tuple[str, dict[str, Any]]:
    """The key and the entry of one result, so that only the same setup replaces it."""
    return f"{setup['method']} #{short_hash(setup)}", {**figures, "setup": dict(setup)}


def stored_results(config: Config, evaluator: str) -> list[StoredResult]:
    """A config's results of "gzsl" or "forest"."""
    return [
        StoredResult(key, _setup(key, entry), entry)
        for key, entry in config.results.get(evaluator, {}).items()
        if isinstance(entry, dict)
    ]


def _setup(key: str, entry: Mapping[str, Any]) -> dict[str, str]:
    """Format 1 stored no setup, and knew only the paper's protocol."""
    setup = entry.get("setup")
    if not isinstance(setup, dict):
        setup = {"method": key, "features": entry.get("features", ""), "protocol": "paper"}
    return {name: str(value) for name, value in setup.items()}


def short_hash(value: object) -> str:
    """Eight digits that tell arrays, or JSON values, apart."""
    if isinstance(value, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()[:8]
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def describe_seeds(first: int, count: int) -> str:
    return str(first) if count == 1 else f"{first} to {first + count - 1}"
