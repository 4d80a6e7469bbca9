"""ZSLA: train the seen detectors, then synthesize the others from them.

Li, Chao, Huang, Chen and Chiu, "Make an Omelette with Breaking Eggs: Zero-Shot Learning for Novel
Attribute Synthesis", NeurIPS 2022.
"""

import numpy as np
import torch
from pydantic import Field
from torch.nn import functional

from ...schemas.labels import Labels
from ..bases import Bases
from ..contract import Training
from .detectors import Detectors
from .direct import Direct
from .intersection import Intersection, Pairs, union
from .schedule import Schedule, keep_best
from .training import WEIGHT_DECAY, Trainer

PAPER_STEPS = 200_001
LEARNING_RATES = {"auto": 3e-4, "paper": 1e-4}
AUTO = Schedule(steps=2000, every=20, patience=4)


class Zsla(Direct):
    class Settings(Direct.Settings):
        """`steps` fixes the length of the intersection's training, whatever the schedule."""

        steps: int | None = Field(default=None, ge=1)

    settings: Settings
    seen_per_base = 2

    def learn(self, trainer: Trainer, training: Training) -> Detectors:
        seen = self.train_directly(trainer, training.labels)
        bases = Bases.of(self.vocabulary)
        if len(bases.seen) == len(bases.pairs):
            return seen
        directions = functional.normalize(seen.weights)
        found = self.decompose(directions, bases, trainer, training.labels)
        every = Detectors.cosine(union(found, bases.pairs))
        if self.settings.schedule == "auto":
            # Synthesized detectors respond more to everything, and at the seen ones' threshold
            # would fire on nearly every image. The reassembled seen ones show by how much.
            cut = trainer.threshold(every.select(bases.seen), training.labels)
            every.bias.add_(trainer.threshold(seen, training.labels) - cut)
        every.weights[bases.seen], every.bias[bases.seen] = seen.weights, seen.bias
        return every

    def decompose(
        self, seen: torch.Tensor, bases: Bases, trainer: Trainer, labels: Labels
    ) -> torch.Tensor:
        """The bases' directions (B, C), from an intersection trained to reassemble `seen`."""
        pairs = Pairs(bases, np.random.default_rng(self.settings.seed))
        every = pairs.of_each_base()
        model = Intersection(seen.shape[1], trainer.generator)
        rate = LEARNING_RATES[self.settings.schedule]
        optimiser = torch.optim.Adam(
            model.parameters(), rate, (0.5, 0.9), weight_decay=WEIGHT_DECAY, fused=True
        )

        def step() -> None:
            reassembled = union(model.train()(seen, pairs.sample()), bases.pairs[bases.seen])
            optimiser.zero_grad()
            torch.linalg.vector_norm(reassembled - seen, dim=1).mean().backward()
            optimiser.step()

        @torch.no_grad()
        def snapshot() -> torch.Tensor:
            found = model.eval()(seen, np.concatenate(every)).split([len(some) for some in every])
            return functional.normalize(torch.stack([some.mean(dim=0) for some in found]))

        def score(found: torch.Tensor) -> float:
            reassembled = union(found, bases.pairs[bases.seen])
            return trainer.mean_auroc(Detectors.cosine(reassembled), labels)

        outcome = keep_best(
            step, snapshot, score, self._schedule(), trainer.progress, "Training the intersection"
        )
        self.chosen["steps_run"] = outcome.ran
        # This stage sees no labels and can't overfit them, so validation only says when to stop.
        return snapshot()

    def _schedule(self) -> Schedule:
        paper = self.settings.schedule == "paper"
        steps = self.settings.steps or (PAPER_STEPS if paper else None)
        return Schedule(steps, AUTO.every, None) if steps else AUTO
