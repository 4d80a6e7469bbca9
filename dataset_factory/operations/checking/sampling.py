"""Growing a dataset's recorded sample."""

from pathlib import Path

import numpy as np

from ...editing import edit
from ...evaluation.sampling import draw_places, photo_sizes
from ...folder.sample import RecordedDraw, Sample
from ...schemas.labels import Labels
from .comparison import Comparison


def draw(
    path: str | Path, size: int, model: str | Labels | None = None, seed: int | None = None
) -> None:
    """Grow the sample to `size` photos, or to all that lack an answer. See `Comparison.of`."""
    with edit(path) as editor:
        compared = Comparison.of(editor.folder, model)
        if new := next_draw(compared, size, seed):
            Sample.read(editor.folder).add(editor, compared.given.ids, new, compared.vocabulary)


def next_draw(compared: Comparison, size: int, seed: int | None) -> RecordedDraw | None:
    """The draw that brings the sample to `size` photos, if one is needed and possible."""
    drawn, is_open = compared.asked.any(axis=1), ~compared.has_answer
    modelled = ~np.isnan(compared.doubt).all(axis=0)
    # A photo that no model has seen yet, such as one that was just added, is in doubt.
    wanted = is_open & (modelled | ~modelled.any()) & ~drawn[:, None]
    sizes = photo_sizes(np.where(wanted, np.nan_to_num(compared.doubt, nan=0.2), np.nan))
    if (count := size - int(drawn.sum())) < 1 or not sizes.any():
        return None
    # Photos that earlier draws couldn't reach catch up with the others.
    reached = np.any([np.zeros_like(is_open), *(draw.open for draw in compared.draws)], axis=0)
    sizes[(wanted & ~reached).any(axis=1)] *= size / count
    sizes = sizes.astype(np.float32).astype(float)
    rng = np.random.default_rng(None if seed is None else [seed, len(compared.draws)])
    pool = sizes > 0
    return RecordedDraw(sizes, draw_places(sizes, count, rng), is_open & pool[:, None], pool.sum())
