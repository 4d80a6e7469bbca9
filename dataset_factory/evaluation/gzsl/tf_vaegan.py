"""TF-VAEGAN: a VAE-GAN that makes features for the unseen classes.

Narayan, Gupta, Khan, Snoek and Shao. Latent Embedding Feedback and Discriminative Features for
Zero-Shot Classification. ECCV 2020.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from .classifier import Positive
from .generative import Examples, GenerativeClassifier, SoftmaxPreset, rows_per_class
from .networks import Adam, InputScaler, TorchRng, decay, gradient_step, in_chunks, kl_divergence
from .scaling import fit_scaler
from .task import Task

#: The leaky ReLU's slope and the weight of the gradient penalty, as published.
SLOPE = 0.2
PENALTY = 10


class TfVaeganPreset(NamedTuple):
    """The published settings. `steps`, if given, stands in for `epochs`.

    The latent is as wide as the signature, up to `widest_latent`. The softmax sees every real row,
    or `per_seen_class` of each class if that is given. `feature_weight` multiplies the VAE's
    reconstruction error, which with few features would lose to the KL term.
    """

    components: PositiveInt | None = None
    input_deviation: Positive | None = None
    feature_weight: NonNegativeFloat = 1
    hidden: PositiveInt = 4096
    deviation: Positive = 0.02
    widest_latent: PositiveInt | None = None
    rate: Positive = 1e-4
    feedback_rate: Positive = 1e-5
    critic_steps: PositiveInt = 5
    adversarial_weight: NonNegativeFloat = 10
    decoder_weight: NonNegativeFloat = 0.01
    batch: PositiveInt = 64
    epochs: PositiveInt = 300
    steps: NonNegativeInt = 0
    per_seen_class: PositiveInt | None = None
    per_unseen_class: PositiveInt = 300
    softmax: SoftmaxPreset = SoftmaxPreset(rate=1e-3, batch=300, epochs=25)


#: The default values were chosen on held-out training classes, for a run of seconds on a CPU.
#: Release 0.2 documented the name `RECIPES`.
PRESETS = RECIPES = {
    "paper": TfVaeganPreset(),
    "default": TfVaeganPreset(
        components=128,
        input_deviation=0.25,
        feature_weight=16,
        hidden=256,
        deviation=0.06,
        widest_latent=32,
        rate=2e-3,
        feedback_rate=2e-4,
        critic_steps=3,
        steps=300,
        per_seen_class=100,
        per_unseen_class=400,
        softmax=SoftmaxPreset(rate=0.01, batch=256, steps=300, unseen_weights=(0.5, 2, 8)),
    ),
}
PRESETS["small"] = PRESETS["default"]._replace(
    hidden=128,
    rate=4e-3,
    critic_steps=1,
    steps=150,
    softmax=PRESETS["default"].softmax._replace(rate=0.02, steps=100),
)


class Perceptron(nn.Module):
    """One hidden layer over its inputs side by side."""

    def __init__(
        self,
        scales: list[InputScaler],
        inputs: int,
        outputs: int,
        preset: TfVaeganPreset,
        rng: TorchRng,
    ) -> None:
        super().__init__()
        self.scales = scales
        self.first = rng.linear(inputs, preset.hidden, preset.deviation)
        self.last = rng.linear(preset.hidden, outputs, preset.deviation)

    def hidden(self, *inputs: Tensor) -> Tensor:
        scaled = [scale(rows) for scale, rows in zip(self.scales, inputs, strict=True)]
        return functional.leaky_relu(self.first(torch.cat(scaled, dim=1)), SLOPE)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.last(self.hidden(*inputs))


def critic_slope(critic: Perceptron, features: Tensor, signatures: Tensor) -> Tensor:
    """The critic's gradient in `features`, in closed form, which spares a second backward pass."""
    with torch.no_grad():
        slopes = torch.where(critic.hidden(features, signatures) > 0, 1, SLOPE)
    return (slopes * (critic.last.weight * critic.scales[0].gain)) @ critic.first.weight[
        :, : features.shape[1]
    ]


class Networks:
    """The encoder, generator, critic, signature decoder and feedback net, and their losses."""

    def __init__(
        self, features: Tensor, signatures: Tensor, preset: TfVaeganPreset, rng: TorchRng
    ) -> None:
        self.preset, self.rng = preset, rng
        width, attributes = features.shape[1], signatures.shape[1]
        x, a = (InputScaler(rows, preset.input_deviation) for rows in (features, signatures))
        as_is = InputScaler()
        self.latent = min(attributes, preset.widest_latent or attributes)
        self.encoder = Perceptron([x, a], width + attributes, 2 * self.latent, preset, rng)
        self.generator = Perceptron([as_is, a], self.latent + attributes, width, preset, rng)
        self.critic = Perceptron([x, a], width + attributes, 1, preset, rng)
        self.decoder = Perceptron([x], width, attributes, preset, rng)
        self.feedback = Perceptron([as_is], preset.hidden, preset.hidden, preset, rng)

    def generate(self, latents: Tensor, signatures: Tensor, feedback: bool) -> Tensor:
        """The logits of features. With `feedback`, a second pass refines the first."""
        hidden = self.generator.hidden(latents, signatures)
        if feedback:
            with torch.no_grad():
                decoded = self.decoder.hidden(self.generator.last(hidden).sigmoid())
            hidden = hidden + functional.leaky_relu(self.feedback(decoded), SLOPE)
        return self.generator.last(hidden)

    def synthesize(self, signatures: Tensor, feedback: bool = True) -> Tensor:
        """One feature row for each signature, from the prior."""
        latents = self.rng.normal(len(signatures), self.latent)
        return self.generate(latents, signatures, feedback).sigmoid()

    def describe(self, features: Tensor) -> Tensor:
        """What the softmax reads: the features, and the decoder's output and hidden layer."""
        hidden = self.decoder.hidden(features)
        return torch.cat(
            [
                self.decoder.scales[0](features),
                functional.normalize(self.decoder.last(hidden)),
                hidden,
            ],
            dim=1,
        )

    def critic_loss(self, real: Tensor, signatures: Tensor, feedback: bool) -> Tensor:
        """WGAN-GP for the critic, and the decoder's error on real features."""
        with torch.no_grad():
            fake = self._rebuild(real, signatures, feedback)[0].sigmoid()
        mixed = torch.lerp(real, fake, self.rng.uniform(len(real), 1))
        penalty = (critic_slope(self.critic, mixed, signatures).norm(dim=1) - 1).square().mean()
        gap = self.critic(fake, signatures).mean() - self.critic(real, signatures).mean()
        adversarial = self.preset.adversarial_weight * (gap + PENALTY * penalty)
        return adversarial + self._decoder_loss(real, signatures)

    def generator_loss(self, real: Tensor, signatures: Tensor, feedback: bool) -> Tensor:
        logits, divergence = self._rebuild(real, signatures, feedback)
        error = functional.binary_cross_entropy_with_logits(logits, real, reduction="sum")
        error = self.preset.feature_weight * error
        fake = logits.sigmoid()
        adversarial = -self.preset.adversarial_weight * self.critic(fake, signatures).mean()
        return (error + divergence) / len(real) + adversarial + self._decoder_loss(fake, signatures)

    def _rebuild(self, real: Tensor, signatures: Tensor, feedback: bool) -> tuple[Tensor, Tensor]:
        """The logits of `real` after a trip through the latent, and the latent's KL divergence."""
        code = self.encoder(real, signatures).chunk(2, dim=1)
        return self.generate(self.rng.sample(*code), signatures, feedback), kl_divergence(*code)

    def _decoder_loss(self, features: Tensor, signatures: Tensor) -> Tensor:
        error = (functional.normalize(self.decoder(features)) - signatures).abs().sum(dim=1).mean()
        return self.preset.decoder_weight * error


@dataclass
class TfVaegan(GenerativeClassifier):
    """A softmax on real seen and generated unseen features, after the last step of training.

    Args:
        preset: Hyperparameters to use instead of the schedule's entry in `PRESETS`.

    Example:
        >>> TfVaegan(seed=0).fit(features, labels, signatures).predict(new_features)
    """

    preset: TfVaeganPreset | None = None
    presets = PRESETS

    def _examples(self, task: Task, rng: TorchRng) -> Examples:
        preset = self.preset or self._usual
        scale = fit_scaler(task, preset.components)
        features, signatures = rng.tensor(scale(task.features)), rng.tensor(task.signatures)
        nets = Networks(features, signatures[task.labels], preset, rng)
        self._train_networks(nets, features, signatures[task.labels])

        rows = np.arange(len(features))
        if preset.per_seen_class:
            rows = rows_per_class(task.labels, preset.per_seen_class)
        unseen = np.repeat(np.flatnonzero(~task.seen), preset.per_unseen_class)
        examples = torch.cat([features[rows], in_chunks(nets.synthesize, signatures[unseen])])
        inputs, labels = in_chunks(nets.describe, examples), np.r_[task.labels[rows], unseen]
        return Examples(inputs, labels, scale, nets.describe, preset.softmax)

    def _train_networks(self, nets: Networks, features: Tensor, signatures: Tensor) -> None:
        """Train on each row's features and signature. Every other epoch has feedback."""
        preset = nets.preset
        for_critic = [
            Adam([*nets.critic.parameters(), *nets.decoder.parameters()], preset.rate, 0.5)
        ]
        for_generator = [
            Adam([*nets.encoder.parameters(), *nets.generator.parameters()], preset.rate, 0.5),
            Adam(nets.feedback.parameters(), preset.feedback_rate, 0.5),
        ]
        batches: Iterator[tuple[Tensor, Tensor]] = (
            (features[rows], signatures[rows])
            for rows in nets.rng.batches(len(features), preset.batch)
        )
        epoch = 1 if preset.steps else max(len(features) // preset.batch, 1)
        steps = preset.steps or 2 * preset.epochs * epoch
        for step in range(steps):
            feedback, factor = step // epoch % 2 == 1, decay(step, preset.steps)
            for _ in range(preset.critic_steps):
                gradient_step(nets.critic_loss(*next(batches), feedback), for_critic, factor)
            gradient_step(nets.generator_loss(*next(batches), feedback), for_generator, factor)
            self.progress(0.5 / steps)
