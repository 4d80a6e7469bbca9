"""The PyTorch parts that the generative methods share: randomness, layers and optimisers."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

#: Rows that pass through a network at once outside training.
CHUNK = 2048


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


def gradient_step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """One step, with gradients for the optimiser's own parameters only."""
    optimiser.zero_grad()
    loss.backward(inputs=[p for group in optimiser.param_groups for p in group["params"]])
    optimiser.step()


def decay_rate(optimiser: torch.optim.Optimizer, share_done: float) -> None:
    """Lower the rates to 0 over the last half of a short schedule, so that it ends at rest."""
    for group in optimiser.param_groups:
        group["lr"] = group.setdefault("initial_lr", group["lr"]) * min(1, 2 - 2 * share_done)


def adam(
    groups: Iterable, rate: float, beta: float = 0.9, amsgrad: bool = False
) -> torch.optim.Adam:
    return torch.optim.Adam(groups, rate, (beta, 0.999), amsgrad=amsgrad, fused=True)


@torch.no_grad()
def in_chunks(network: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    return torch.cat([network(chunk) for chunk in inputs.split(CHUNK)])
