"""CADA-VAE: two VAEs, of features and signatures, with one latent space.

Schönfeld, Ebrahimi, Sinha, Darrell and Akata. Generalized Zero- and Few-Shot Learning via Aligned
Variational Autoencoders. CVPR 2019.

Latents are sampled with deviation exp(logvar / 2) and fresh noise in each dimension. The authors'
code uses exp(logvar) and one noise scalar for each row.
"""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from .classifier import Positive
from .generative import Examples, GenerativeClassifier, SoftmaxPreset, rows_per_class
from .networks import Adam, InputScaler, TorchRng, decay, gradient_step, in_chunks, kl_divergence
from .scaling import fit_scaler
from .task import Task

#: The authors' final weight of each term, and the percent of training at which its ramp starts
#: and ends.
RAMPS = {"kl": (0.25, 0, 93), "cross": (2.37, 21, 75), "distance": (8.13, 6, 22)}


class CadaVaePreset(NamedTuple):
    """The published settings. Pairs are for features and for signatures.

    `steps`, if given, stands in for `epochs`. With `mean_guess_cost`, each reconstruction error is
    weighted so that guessing the mean would cost that much: the published weights suit 2,048
    features, and with far fewer the alignment term would empty the latent space.
    """

    components: PositiveInt | None = None
    input_deviation: Positive | None = None
    mean_guess_cost: tuple[Positive, Positive] | None = None
    latent: PositiveInt = 64
    encoders: tuple[PositiveInt, PositiveInt] = (1560, 1450)
    decoders: tuple[PositiveInt, PositiveInt] = (1660, 665)
    rate: Positive = 1.5e-4
    batch: PositiveInt = 50
    epochs: PositiveInt = 100
    steps: NonNegativeInt = 0
    per_seen_class: PositiveInt = 200
    per_unseen_class: PositiveInt = 400
    softmax: SoftmaxPreset = SoftmaxPreset(rate=1e-3, batch=32, epochs=23)


#: The default values were chosen on held-out training classes, for a run of seconds on a CPU.
#: Release 0.2 documented the name `RECIPES`.
PRESETS = RECIPES = {
    "paper": CadaVaePreset(),
    "default": CadaVaePreset(
        components=128,
        input_deviation=0.5,
        mean_guess_cost=(110, 40),
        encoders=(256, 256),
        decoders=(256, 256),
        rate=2e-3,
        batch=64,
        steps=1000,
        per_seen_class=100,
        softmax=SoftmaxPreset(rate=0.05, batch=256, steps=300, unseen_weights=(0.5, 4, 32)),
    ),
}
PRESETS["small"] = PRESETS["default"]._replace(
    encoders=(128, 128),
    decoders=(128, 128),
    rate=4e-3,
    steps=250,
    softmax=PRESETS["default"].softmax._replace(rate=0.1, steps=100),
)


class Vae(nn.Module):
    def __init__(
        self, examples: Tensor, modality: int, preset: CadaVaePreset, rng: TorchRng
    ) -> None:
        super().__init__()
        layer, width, latent = rng.linear, examples.shape[1], preset.latent
        encoder, decoder = preset.encoders[modality], preset.decoders[modality]
        standard = InputScaler(examples, preset.input_deviation)
        self.encoder = nn.Sequential(
            standard, layer(width, encoder), nn.ReLU(), layer(encoder, 2 * latent)
        )
        self.decoder = nn.Sequential(layer(latent, decoder), nn.ReLU(), layer(decoder, width))
        mean_error = float((examples - examples.mean(dim=0)).abs().sum(dim=1).mean())
        self.weight = (
            preset.mean_guess_cost[modality] / mean_error
            if preset.mean_guess_cost and mean_error
            else 1.0
        )

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The latent's mean and log variance."""
        mean, log_variance = self.encoder(inputs).chunk(2, dim=1)
        return mean, log_variance


def wasserstein(first: tuple[Tensor, Tensor], second: tuple[Tensor, Tensor]) -> Tensor:
    """The 2-Wasserstein distance between diagonal Gaussians, summed over rows."""
    deviations = (first[1] / 2).exp() - (second[1] / 2).exp()
    return torch.cat([first[0] - second[0], deviations], dim=1).norm(dim=1).sum()


def aligned_loss(
    vaes: list[Vae], batch: list[Tensor], percent_done: float, rng: TorchRng
) -> Tensor:
    """The loss of the feature VAE and the signature VAE on a batch of each."""
    weight = {
        term: final * min(max((percent_done - start) / (end - start), 0), 1)
        for term, (final, start, end) in RAMPS.items()
    }
    codes = [vae.encode(inputs) for vae, inputs in zip(vaes, batch, strict=True)]
    latents = torch.stack([rng.sample(*code) for code in codes])
    loss = weight["distance"] * wasserstein(*codes)
    for own, (vae, inputs, code) in enumerate(zip(vaes, batch, codes, strict=True)):
        errors = vae.weight * (vae.decoder(latents) - inputs).abs().sum(dim=(1, 2))
        loss = loss + errors[own] + weight["cross"] * errors[1 - own]
        loss = loss + weight["kl"] * kl_divergence(*code)
    return loss


@dataclass
class CadaVae(GenerativeClassifier):
    """A softmax on latents of seen images and unseen signatures classifies an image's mean.

    Args:
        preset: Hyperparameters to use instead of the schedule's entry in `PRESETS`.

    Example:
        >>> CadaVae(seed=0).fit(features, labels, signatures).predict(new_features)
    """

    preset: CadaVaePreset | None = None
    presets = PRESETS

    def _examples(self, task: Task, rng: TorchRng) -> Examples:
        preset = self.preset or self._usual
        scale = fit_scaler(task, preset.components)
        features, signatures = rng.tensor(scale(task.features)), rng.tensor(task.signatures)
        images, classes = self._align(features, signatures, task.labels, preset, rng)

        rows = rows_per_class(task.labels, preset.per_seen_class)
        unseen = np.repeat(np.flatnonzero(~task.seen), preset.per_unseen_class)
        codes = torch.cat(
            [
                in_chunks(images.encoder, features)[rows],
                in_chunks(classes.encoder, signatures)[unseen],
            ]
        )
        latents, labels = rng.sample(*codes.chunk(2, dim=1)), np.r_[task.labels[rows], unseen]
        return Examples(latents, labels, scale, lambda x: images.encode(x)[0], preset.softmax)

    def _align(
        self,
        features: Tensor,
        signatures: Tensor,
        labels: np.ndarray,
        preset: CadaVaePreset,
        rng: TorchRng,
    ) -> list[Vae]:
        vaes = [Vae(features, 0, preset, rng), Vae(signatures[labels], 1, preset, rng)]
        optimiser = Adam(nn.ModuleList(vaes).parameters(), preset.rate, amsgrad=True)
        steps = preset.steps or preset.epochs * max(len(features) // preset.batch, 1)
        classes = rng.tensor(labels)
        for step, rows in enumerate(islice(rng.batches(len(features), preset.batch), steps)):
            batch = [features[rows], signatures[classes[rows]]]
            loss = aligned_loss(vaes, batch, 100 * step / steps, rng)
            gradient_step(loss, [optimiser], decay(step, preset.steps))
            self.progress(0.5 / steps)
        return vaes
