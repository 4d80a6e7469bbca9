"""Which cells show an image's subject, judged without labels."""

import torch
from torch.nn import functional


def salience_of(cells: torch.Tensor, grid: tuple[int, int]) -> torch.Tensor:
    """(n, cells, 1): how unlike its image's border a cell is. Borders are mostly background."""
    border = torch.ones(grid, dtype=torch.bool)
    border[1:-1, 1:-1] = False
    unit = functional.normalize(cells, dim=2)
    likeness = unit @ unit[:, border.flatten()].mT
    return -standardised(likeness.topk(likeness.shape[2] // 8 + 1).values.mean(2, keepdim=True))


def standardised(maps: torch.Tensor) -> torch.Tensor:
    """Maps (n, cells, M), each with a mean of 0 and a standard deviation of 1."""
    centred = maps - maps.mean(1, keepdim=True)
    return centred / (centred.square().mean(1, keepdim=True).sqrt() + 1e-9)
