"""Which cells show an image's subject, judged without labels."""

import torch


def salience_of(
    cells: torch.Tensor, grid: tuple[int, int], directions: torch.Tensor | None = None
) -> torch.Tensor:
    """(n, cells, 1): how unlike its image's border a cell is. Borders are mostly background.

    With `directions`, the cells are `cells` @ `directions`, which needn't be worked out.
    """
    border = torch.ones(grid, dtype=torch.bool)
    border[1:-1, 1:-1] = False
    turned = cells if directions is None else cells @ (directions @ directions.mT)
    lengths = (turned * cells).sum(2, keepdim=True).clamp(min=1e-24).sqrt()
    edge = cells[:, border.flatten()] / lengths[:, border.flatten()]
    likeness = (turned @ edge.mT).div_(lengths)
    likeness.numpy().sort()  # several times as fast as PyTorch's `topk`
    return -standardised(likeness[..., -(likeness.shape[2] // 8 + 1) :].mean(2, keepdim=True))


def standardised(maps: torch.Tensor) -> torch.Tensor:
    """Maps (n, cells, M), each with a mean of 0 and a standard deviation of 1."""
    centred = maps - maps.mean(1, keepdim=True)
    return centred / (centred.square().mean(1, keepdim=True).sqrt() + 1e-9)
