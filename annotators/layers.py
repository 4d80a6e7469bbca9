"""Layers that draw from a given generator. PyTorch's own draw from its global one."""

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
    def __init__(self, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = uniform((outputs, inputs), generator)
        self.bias = torch.nn.Parameter(torch.zeros(outputs))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return functional.linear(values, self.weight, self.bias)


def perceptron(widths: list[int], generator: torch.Generator) -> torch.nn.Sequential:
    """Dense layers with a leaky ReLU between each two."""
    layers: list[torch.nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [Dense(inputs, outputs, generator), torch.nn.LeakyReLU(0.1)]
    return torch.nn.Sequential(*layers[:-1])
