"""Turning a source's rows into the `default` config."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.manifest import SPLITS


def tables_by_split(
    split: np.ndarray, table: Callable[[np.ndarray], pa.Table], chunk: int
) -> Iterator[tuple[str, pa.Table]]:
    """Call `table(rows)` on `chunk` rows at a time, on threads, with a progress bar."""
    rows = {name: np.flatnonzero(split == name) for name in SPLITS}
    chunks = [(n, r[i : i + chunk]) for n, r in rows.items() for i in range(0, len(r), chunk)]
    with bar("Importing images", len(split)) as advance:
        for name, made in thread_map(lambda c: (c[0], table(c[1])), chunks):
            yield name, made
            advance(len(made))
