"""One run of fine-tuning, from the photos to a `FineTuned`.

The network first learns without the held-out photos, which then decide how far each question
follows it. If any does, it goes on to learn from all photos.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from tempfile import TemporaryFile

import numpy as np
from PIL import Image

from ...parallel.blas import one_blas_thread
from ...parallel.progress import bar, note
from ...schemas.vocabulary import positions
from ..features.backbone import Backbone
from ..features.cache import content_key
from ..features.devices import choose_device, enough_memory
from ..features.extraction import CHUNK, Photos, pixels_of
from . import finding
from .checkpoints import Checkpoint, Saved
from .joining import Join, Opinions, supported_shares
from .network import Classifier, Pose
from .targets import Targets
from .training import Trainer
from .tuned import FineTuned, TunedBackbone, in_floats
from .view import View

#: Raise this when the same input trains otherwise, so that no old checkpoint is taken up.
VERSION = 2
#: The share of the steps that comes before the held-out photos are asked.
FIRST_PART = 0.55
#: The most photos on which views are tried, and on which the head is first fitted.
TRIAL_PHOTOS, HEAD_PHOTOS = 120, 500
#: The network is too sure of itself after seeing each photo many times. Its logits are divided by
#: this. It also passes over rare options, so their logits gain this share of their log rarity, as
#: in Menon et al., "Long-Tail Learning via Logit Adjustment", ICLR 2021.
SOFTENING, RARE_LIFT = 1.5, 0.6
#: Seconds between checkpoints.
SAVE_EVERY = 30
_SHARES = "shares"


@dataclass(frozen=True)
class Lesson:
    """What the network learns from, and what the method says of the photos that judge it.

    Args:
        targets: The attributes to learn.
        ids: N labelled photos.
        labels: Theirs, (N, T).
        hand_picked: (T,), whether an attribute's labels may be no random sample.
        held_out: (N,), marks V of them.
        held_out_scores: (V, A), by a fit of the method that didn't learn from those.
        typical_ids: M train photos, labelled or not, that are like the photos to be labelled.
        typical_scores: The method's for these, (M, A).
        promising: Whether these are photos on which fine-tuning usually pays.
    """

    targets: Targets
    ids: Sequence[str]
    labels: np.ndarray
    hand_picked: np.ndarray
    held_out: np.ndarray
    held_out_scores: np.ndarray
    typical_ids: Sequence[str]
    typical_scores: np.ndarray
    promising: bool


@one_blas_thread()
def fine_tune(
    backbone: Backbone, photos: Photos, lesson: Lesson, steps: int, seed: int
) -> FineTuned | None:
    """None if the held-out photos support the network on no question."""
    backbone, rows = in_floats(backbone), positions([*lesson.ids, *lesson.typical_ids], photos.ids)
    parts = [repr((VERSION, backbone.key, steps, seed)).encode(), *(photos.keys[r] for r in rows)]
    arrays = [*lesson.targets, lesson.labels, lesson.hand_picked, lesson.held_out]
    arrays += [lesson.held_out_scores, lesson.typical_scores]
    key = content_key(b"".join([*parts, *(array.tobytes() for array in arrays)]))
    checkpoint = Checkpoint(photos.cache, key)
    saved = checkpoint.read()
    if saved is None or saved.done < steps:
        model = Classifier(backbone.create(), len(lesson.targets.columns))
        with enough_memory(choose_device(backbone.device)):
            trainer = Trainer(model, lesson.targets, steps, seed, backbone.device, backbone.dtype)
            saved = _Run(backbone, photos, lesson, trainer, checkpoint, saved).finish()
        checkpoint.write(saved)
    return FineTuned.restore(saved.view, saved.arrays) if saved.arrays else None


class _Run:
    def __init__(
        self,
        backbone: Backbone,
        photos: Photos,
        lesson: Lesson,
        trainer: Trainer,
        checkpoint: Checkpoint,
        saved: Saved | None,
    ) -> None:
        self._backbone, self._photos, self._lesson = backbone, photos, lesson
        self._trainer, self._checkpoint = trainer, checkpoint
        self._taught = np.flatnonzero(~lesson.held_out)
        self._view = saved.view if saved else self._find_view()
        self._pixels = self._read(lesson.ids, self._view.side)
        self._typical_pixels = self._read(lesson.typical_ids, self._view.side)
        self._shares = saved.arrays.get(_SHARES) if saved else None
        if saved:
            note(f"Fine-tuning goes on from step {saved.done:,} of {trainer.steps:,}.")
            trainer.restore(saved.arrays, saved.done)
        else:
            some = _spread(self._taught, HEAD_PHOTOS)
            trainer.fit_head(trainer.features(self._pixels[some], self._view), lesson.labels[some])
            self._save()

    def finish(self) -> Saved:
        """Train to the end. The result has no arrays if no question follows the network."""
        lesson, trainer, picked = self._lesson, self._trainer, self._lesson.hand_picked
        with bar("Fine-tuning", trainer.steps, trainer.done) as advance:
            if self._shares is None:
                self._train(self._taught, int(FIRST_PART * trainer.steps), advance)
                held_out, typical = self._opinions(self._pixels[lesson.held_out])
                labels = lesson.labels[lesson.held_out]
                self._shares = supported_shares(
                    lesson.targets, held_out, labels, typical, picked, lesson.promising
                )
            if not self._shares.any():
                return Saved(self._view, trainer.steps, {})
            self._train(np.arange(len(lesson.ids)), trainer.steps, advance)
        join = Join.of(lesson.targets, self._shares, self._opinions(self._pixels[:0])[1], picked)
        tuned = FineTuned(self._view, self._weights(), join)
        return Saved(self._view, trainer.steps, tuned.state())

    def _find_view(self) -> View:
        some, trainer = _spread(self._taught, TRIAL_PHOTOS), self._trainer
        ids = [self._lesson.ids[row] for row in some]
        largest = list(map(Image.fromarray, self._read(ids, View(size=finding.SIZES[-1]).side)))
        with bar("Trying crops and turns", finding.TRIALS) as advance:

            def read(view: View, pose: Pose) -> np.ndarray:
                advance(1)
                resized = [i.resize((view.side,) * 2, Image.Resampling.BILINEAR) for i in largest]
                return trainer.features(np.array(resized), view, pose)

            return finding.find_view(read, self._lesson.targets, self._lesson.labels[some])

    def _read(self, ids: Sequence[str], side: int) -> np.ndarray:
        """(n, side, side, 3). They are kept in a file that has no name, and so goes by itself."""
        rows = np.array(positions(ids, self._photos.ids))
        order = np.argsort(rows)
        with TemporaryFile(dir=self._checkpoint.folder) as file:
            pixels = np.memmap(file, np.uint8, "w+", shape=(len(rows), side, side, 3))
        found = iter(self._photos.read(rows[order].tolist()))
        for start in range(0, len(rows), CHUNK):
            pixels[order[start : start + CHUNK]] = pixels_of(islice(found, CHUNK), [side])[side]
        return pixels

    def _train(self, rows: np.ndarray, until: int, advance: Callable[[int], None]) -> None:
        saved_at = time.monotonic()
        while self._trainer.done < until:
            self._trainer.step(self._pixels, self._view, self._lesson.labels, rows)
            advance(1)
            if time.monotonic() - saved_at > SAVE_EVERY and self._trainer.done < until:
                self._save()
                saved_at = time.monotonic()

    def _weights(self) -> dict[str, np.ndarray]:
        """The network's weights as it would be served now, with its head made more modest."""
        weights, labels = self._trainer.weights(), self._lesson.labels[self._taught]
        rates = ((labels == 1).sum(axis=0) + 1) / ((labels >= 0).sum(axis=0) + 2)
        lift = np.float32(-RARE_LIFT * np.log(rates) * self._lesson.targets.exclusive)
        head = {"slopes": weights["slopes"] / SOFTENING, "bias": weights["bias"] / SOFTENING + lift}
        return weights | head

    def _opinions(self, held_out: np.ndarray) -> tuple[Opinions, Opinions]:
        """On the `held_out` photos' pixels and on the typical photos, by the network as it would
        be served now."""
        network = TunedBackbone.of(self._backbone, self._view, self._weights()).load()
        logits = network(np.concatenate([held_out, self._typical_pixels]))[:, 0, 0]
        first, second = np.split(logits.astype(np.float32), [len(held_out)])
        lesson = self._lesson
        return Opinions(lesson.held_out_scores, first), Opinions(lesson.typical_scores, second)

    def _save(self) -> None:
        shares = {} if self._shares is None else {_SHARES: self._shares}
        self._checkpoint.write(
            Saved(self._view, self._trainer.done, self._trainer.state() | shares)
        )


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, evenly spaced."""
    return rows[np.unique(np.linspace(0, len(rows) - 1, most).astype(int))]
