"""Training a `Classifier`: first its head alone, then the head and the backbone's last layers.

In that order the head doesn't distort the pretrained features: Kumar et al., "Fine-Tuning can
Distort Pretrained Features and Underperform Out-of-Distribution", ICLR 2022.
"""

import math
from collections.abc import Mapping

import numpy as np
import torch

from ..features.devices import choose_device
from ..logistic import CrossEntropy, minimum
from .network import UPRIGHT, Classifier, Pose
from .targets import Targets
from .view import View

BATCH = 16
#: The share of the backbone's layers that is trained, from the last one down.
DEPTH = 0.5
#: The learning rates of the head and of the last layer, and the factor for each earlier layer.
HEAD_RATE, RATE, DECAY = 3e-4, 6e-5, 0.85
#: The share of the steps in which the learning rates rise.
WARM_UP = 0.08
#: The weights that are kept are a running average over about this share of the steps.
AVERAGED = 0.1
#: The L2 penalty of the head's first fit, on the summed loss.
HEAD_PENALTY = 30.0
_MOMENTS = "exp_avg", "exp_avg_sq"


class Trainer:
    """Trains `model` for `steps` steps in all. Its `state` lets another trainer go on from there.

    Each step's random numbers follow from the seed and the step's number, so a run that was
    stopped and resumed ends with the same weights as one that wasn't.
    """

    def __init__(
        self, model: Classifier, targets: Targets, steps: int, seed: int, device: str, dtype: str
    ) -> None:
        self.device, self.steps, self.done = choose_device(device), steps, 0
        self._model, self._groups, self._seed = model.to(self.device), targets.groups, seed
        self._mixed = dtype == "bfloat16"
        if self._mixed and self.device.type == "cpu":
            for layer in model.modules():  # plain attention trains a fifth faster there
                if hasattr(layer, "fused_attn"):
                    layer.fused_attn = False  # type: ignore[assignment]
        layers = model.layers()
        layers = [["slopes", "bias"], *layers[: math.ceil(DEPTH * len(layers))]]
        self._rates = [HEAD_RATE, *(RATE * DECAY**depth for depth in range(len(layers) - 1))]
        model.requires_grad_(False)
        self._trained = {n: model.get_parameter(n).requires_grad_() for own in layers for n in own}
        groups = [{"params": [self._trained[name] for name in own]} for own in layers]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
        self._average = {name: weight.detach().clone() for name, weight in self._trained.items()}

    @torch.no_grad()
    def features(self, pixels: np.ndarray, view: View, pose: Pose = UPRIGHT) -> np.ndarray:
        """(N, C), by the present weights."""
        batches = (pixels[start : start + BATCH] for start in range(0, len(pixels), BATCH))
        return torch.cat([self._features(some, view, pose).cpu() for some in batches]).numpy()

    def fit_head(self, features: np.ndarray, labels: np.ndarray) -> None:
        """Make the head a logistic regression from frozen `features` (N, C) to `labels` (N, T)."""
        centre = features.mean(axis=0)
        spread = np.array([(features - centre).std() + 1e-6], np.float32)
        x = np.c_[(features - centre) / spread, np.full(len(features), 10, np.float32)]
        loss = CrossEntropy(labels, self._groups)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(x.shape[1], -1)
            value, slope, *_ = loss(x @ weights)
            penalty = HEAD_PENALTY * float(flat @ flat)
            return value + penalty, (x.T @ slope + 2 * HEAD_PENALTY * weights).ravel()

        found = minimum(objective, np.zeros(x.shape[1] * labels.shape[1])).reshape(x.shape[1], -1)
        head = {"slopes": found[:-1], "bias": 10 * found[-1]}
        self._model.assign({"centre": centre, "spread": spread, **head})
        self._average |= {name: self._trained[name].detach().clone() for name in head}

    def step(self, pixels: np.ndarray, view: View, labels: np.ndarray, rows: np.ndarray) -> None:
        """Learn from the next batch of these `rows`. Each pass takes them in a new order."""
        passes, places = np.divmod(self.done * BATCH + np.arange(BATCH), len(rows))
        orders = {n: np.random.default_rng([self._seed, 0, n]).permutation(rows) for n in {*passes}}
        batch = [orders[number][place] for number, place in zip(passes, places, strict=True)]
        pose = Pose.random(view, BATCH, np.random.default_rng([self._seed, 1, self.done]))
        logits = self._model.head(self._features(pixels[batch], view, pose))
        slope = CrossEntropy(labels[batch], self._groups)(logits.detach().cpu().numpy())[1]
        self._optimiser.zero_grad()
        logits.backward(torch.from_numpy(slope / BATCH).to(logits))
        torch.nn.utils.clip_grad_norm_(self._trained.values(), 1)
        pace = min((self.done + 1) / (WARM_UP * self.steps), 1)
        pace *= (1 + math.cos(math.pi * self.done / self.steps)) / 2
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = pace * rate
        self._optimiser.step()
        for name, weight in self._trained.items():
            self._average[name].lerp_(weight.detach(), min(1 / (AVERAGED * self.steps), 1))
        self.done += 1

    def weights(self) -> dict[str, np.ndarray]:
        """The averaged weights of all that training changes. The backbone's are in float16."""
        found = {**self._average, "centre": self._model.centre, "spread": self._model.spread}
        return {
            name: (weight.half() if name.startswith("body.") else weight.clone()).cpu().numpy()
            for name, weight in found.items()
        }

    def state(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}

    def restore(self, state: Mapping[str, np.ndarray], done: int) -> None:
        """Take up the `state` of a trainer that had `done` so many steps."""
        self.done = done
        for weight in self._trained.values():
            moments = {name: torch.zeros_like(weight) for name in _MOMENTS}
            step = torch.tensor(float(done), device=self.device)
            self._optimiser.state[weight] = {"step": step, **moments}
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(state[name]))

    def _tensors(self) -> dict[str, torch.Tensor]:
        found = {"centre": self._model.centre.detach(), "spread": self._model.spread.detach()}
        for name, weight in self._trained.items():
            moments = self._optimiser.state[weight]
            found |= {f"weight.{name}": weight.detach(), f"average.{name}": self._average[name]}
            found |= {f"{k}.{name}": moments.get(k, torch.zeros_like(weight)) for k in _MOMENTS}
        return found

    def _features(self, pixels: np.ndarray, view: View, pose: Pose) -> torch.Tensor:
        crops = self._model.crops(torch.tensor(pixels, device=self.device), view, pose)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._mixed):
            return self._model.features(crops)
