"""A fine-tuned backbone as it is saved and served."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...schemas.errors import DatasetFactoryError, first_line
from ...schemas.vocabulary import Vocabulary
from ..features.backbone import Backbone
from ..features.cells import Extract
from .joining import Join
from .view import View

#: The name of the fine-tuned network's logits among `Features`.
FINE_TUNED = "fine-tuned"
_NETWORK = "network."


def in_floats(backbone: Backbone) -> Backbone:
    """A network is trained in floating point, and is then never run in int8."""
    rounded = backbone.precision in ("auto", "int8")
    return replace(backbone, precision="float", shortcuts=False) if rounded else backbone


@dataclass(frozen=True)
class TunedBackbone(Backbone):
    """As an extractor it gives one cell for each photo, with the logits of its head.

    `changed` has the head, and the weights that training changed. The others are the backbone's.
    """

    view: View = field(default_factory=View)
    changed: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, backbone: Backbone, view: View, changed: Mapping[str, np.ndarray]) -> Self:
        return cls(**asdict(in_floats(backbone)), view=view, changed=changed)

    @property
    def side(self) -> int:
        return self.view.side

    @cached_property
    def key(self) -> str:
        digest = hashlib.sha256(f"{super().key}{self.view!r}".encode())
        for name in sorted(self.changed):
            digest.update(self.changed[name].tobytes())
        return f"{FINE_TUNED}-{digest.hexdigest()[:12]}"

    def load(self) -> Extract:
        import torch

        from ..features.network import Runtime
        from .network import Classifier, Pose

        runtime = Runtime(self.device, self.dtype)
        try:
            model = Classifier(self.create(), len(self.changed["bias"]))
            model.assign(self.changed)
        except (AttributeError, KeyError, RuntimeError) as error:
            problem = f"The fine-tuned weights don't fit the backbone {self.name}"
            raise DatasetFactoryError(f"{problem} ({first_line(error)}).") from error
        runtime.prepared(model.body)
        model.to(runtime.device)

        def logits(pixels: torch.Tensor) -> torch.Tensor:
            crops = (model.crops(pixels, self.view, pose) for pose in Pose.to_average(self.view))
            features = torch.stack([model.features(some.to(runtime.dtype)) for some in crops])
            return model.head(features.mean(dim=0))[:, None, None]

        return lambda pixels: runtime.in_batches(logits, pixels).numpy()


class FineTuned(NamedTuple):
    """What fine-tuning adds to an annotator: a network, and how far each question follows it."""

    view: View
    changed: Mapping[str, np.ndarray]
    join: Join

    def shares(self, vocabulary: Vocabulary) -> dict[str, float]:
        """The network's share, from 0 to 1, in each question in which it has any."""
        names = {column: q.name for q in vocabulary.questions for column in q.columns}
        pairs = zip(self.join.columns, self.join.shares.tolist(), strict=True)
        return {names[column]: round(share, 2) for column, share in pairs if share}

    def state(self) -> dict[str, np.ndarray]:
        return {**self.join._asdict(), **{_NETWORK + k: v for k, v in self.changed.items()}}

    @classmethod
    def restore(cls, view: View, state: Mapping[str, np.ndarray]) -> Self:
        changed = {k.removeprefix(_NETWORK): v for k, v in state.items() if k.startswith(_NETWORK)}
        return cls(view, changed, Join(*(state[name] for name in Join._fields)))
