"""Layers that draw from a given generator. PyTorch's own draw from its global one."""

from functools import partial
from itertools import pairwise

import torch
from torch.nn import functional


def uniform(shape: tuple[int, ...], generator: torch.Generator) -> torch.nn.Parameter:
    """Weights as `torch.nn.Linear` starts them: uniform within ±1 / √(last dimension)."""
    bound = shape[-1] ** -0.5
    return torch.nn.Parameter(torch.empty(shape).uniform_(-bound, bound, generator=generator))


def dropout(values: torch.Tensor, rate: float, generator: torch.Generator) -> torch.Tensor:
    if not rate:
        return values
    return values * (torch.rand(values.shape, generator=generator) >= rate) / (1 - rate)


class Dense(torch.nn.Module):
    """A linear layer on (rows, inputs) that keeps the memory of its weights' gradient.

    With few rows, mapping fresh memory for that gradient costs ten times the arithmetic.
    """

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = uniform((outputs, inputs), generator)
        self.bias = torch.nn.Parameter(torch.zeros(outputs))
        self._gradient = torch.empty_like(self.weight)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        result = functional.linear(values, self.weight.detach(), self.bias)
        if result.requires_grad:
            result.register_hook(partial(self._accumulate, values.detach()))
        return result

    def _accumulate(self, values: torch.Tensor, gradient: torch.Tensor) -> None:
        if self.weight.grad is None:
            self.weight.grad = torch.mm(gradient.T, values, out=self._gradient)
        else:
            self.weight.grad.addmm_(gradient.T, values)


def perceptron(widths: list[int], generator: torch.Generator) -> torch.nn.Sequential:
    """Dense layers with a leaky ReLU between each two."""
    layers: list[torch.nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [Dense(inputs, outputs, generator), torch.nn.LeakyReLU(0.1)]
    return torch.nn.Sequential(*layers[:-1])
