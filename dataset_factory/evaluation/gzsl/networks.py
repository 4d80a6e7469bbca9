"""The PyTorch parts that the generative methods share: randomness, layers and optimisers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

#: Rows that pass through a network at once outside training.
CHUNK = 2048
#: The defaults of `torch.optim.Adam`.
_ADAM: dict[str, Any] = {
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "maximize": False,
    "fused": True,
}


class TorchRng:
    """Every random draw of one training run, from its own generator."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.device = device
        self._generator = torch.Generator(device).manual_seed(seed)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._generator, device=self.device)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._generator, device=self.device)

    def sample(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        return mean + (log_variance / 2).exp() * self.normal(*mean.shape)

    def batches(self, rows: int, size: int) -> Iterator[Tensor]:
        """Row indices, a shuffled epoch at a time, without end."""
        while True:
            order = torch.randperm(rows, generator=self._generator, device=self.device)
            yield from order.split(size)[: max(rows // size, 1)]

    def linear(self, inputs: int, outputs: int, deviation: float | None = None) -> nn.Linear:
        """A layer with normal weights, by default at half of Glorot's scale."""
        layer = nn.Linear(inputs, outputs, device="meta")
        deviation = deviation or (0.5 / (inputs + outputs)) ** 0.5
        layer.weight = nn.Parameter(self.normal(outputs, inputs) * deviation)
        layer.bias = nn.Parameter(torch.zeros(outputs, device=self.device))
        return layer

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=self.device)


class InputScaler(nn.Module):
    """Centres and scales a network's input, which lets a short schedule use a high rate.

    The first layer could undo it, so the network can express just what it could before.
    """

    def __init__(self, examples: Tensor | None = None, deviation: float | None = None) -> None:
        """Bring `examples` to that deviation. Without one, change nothing."""
        super().__init__()
        self.centre: Tensor | float = 0.0
        self.gain = 1.0
        if examples is not None and deviation is not None:
            self.centre = examples.mean(dim=0)
            self.gain = deviation / (float((examples - self.centre).square().mean().sqrt()) or 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.centre) * self.gain


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """From the standard normal, summed over rows."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2


class Adam:
    """PyTorch's fused Adam through its functional form.

    `torch.optim.Adam` would import PyTorch's compiler, which takes longer than a small run.
    """

    def __init__(
        self, parameters: Iterable[Tensor], rate: float, beta: float = 0.9, amsgrad: bool = False
    ) -> None:
        self.parameters = list(parameters)
        self._rate, self._beta, self._amsgrad = rate, beta, amsgrad
        self._states = [
            (*(torch.zeros_like(p) for _ in range(3)), torch.zeros((), device=p.device))
            for p in self.parameters
        ]

    @torch.no_grad()
    def update(self, rate_factor: float) -> None:
        """Take a step and clear the gradients. A parameter without a gradient stays as it is."""
        pairs = zip(self.parameters, self._states, strict=True)
        if used := [(p, p.grad, *state) for p, state in pairs if p.grad is not None]:
            values, gradients, means, squares, maxima, steps = map(list, zip(*used, strict=True))
            maxima = maxima if self._amsgrad else []
            options: dict[str, Any] = {**_ADAM, "lr": self._rate * rate_factor, "beta1": self._beta}
            adam(values, gradients, means, squares, maxima, steps, amsgrad=self._amsgrad, **options)
        for parameter in self.parameters:
            parameter.grad = None


def gradient_step(loss: Tensor, optimisers: Sequence[Adam], rate_factor: float = 1) -> None:
    """One step, with gradients for the optimisers' own parameters only."""
    loss.backward(inputs=[p for optimiser in optimisers for p in optimiser.parameters])
    for optimiser in optimisers:
        optimiser.update(rate_factor)


def decay(step: int, steps: int) -> float:
    """The factor on the learning rate: 1 for the first half of `steps`, then falling to 0.

    Without `steps`, it is always 1.
    """
    return min(1, 2 - 2 * (step / steps)) if steps else 1


@torch.no_grad()
def in_chunks(network: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    return torch.cat([network(chunk) for chunk in inputs.split(CHUNK)])
