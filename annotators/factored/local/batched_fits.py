"""Many logistic regressions on the same rows at once, as cross-validation needs them.

The heads take hundreds of fits. These share their matrix products and one preconditioner, which a
general solver can't.
"""

import torch

STEPS = 12
#: The most rows from which the preconditioner is estimated.
CURVATURE_ROWS = 4000


def fit_logistic(
    features: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor, penalty: torch.Tensor
) -> torch.Tensor:
    """The (D, F) coefficients of F fits, by preconditioned conjugate gradients.

    `features` is (M, D), `targets` (M,) from 0 to 1, and `weights` (M, F). Each fit minimises its
    weighted cross-entropy plus ½ Σ penalty × coefficient², for a positive `penalty` (D,). The last
    feature is the constant 1.
    """
    targets, penalty = targets[:, None], penalty[:, None]
    base_rate = ((weights * targets).sum(0) + 0.5) / (weights.sum(0) + 1)
    coefficients = torch.zeros(features.shape[1], weights.shape[1])
    coefficients[-1] = base_rate.logit()
    logits = features @ coefficients
    # Positives and the negatives near them hold most of the curvature.
    typical = weights.mean(1, keepdim=True) * (targets + base_rate.mean()) / 4
    stride = len(features) // CURVATURE_ROWS + 1
    some = features[::stride] * (stride * typical[::stride]).sqrt()
    root = torch.linalg.cholesky((some.T @ some).double() + (penalty[:, 0] + 0.1).diag())
    inverse = torch.cholesky_inverse(root).float()
    direction = last_gradient = torch.zeros_like(coefficients)
    last_size = torch.ones(weights.shape[1])
    for _ in range(STEPS):
        gradient = features.T @ (weights * (logits.sigmoid() - targets)) + penalty * coefficients
        steepest = inverse @ gradient
        keep = ((steepest * (gradient - last_gradient)).sum(0) / last_size).clamp(min=0)
        direction = keep * direction - steepest
        last_gradient, last_size = gradient, (steepest * gradient).sum(0) + 1e-12
        change = features @ direction
        slope, bend = (penalty * direction * coefficients).sum(0), (penalty * direction**2).sum(0)
        step = _step_length(logits, change, targets, weights, slope, bend)
        coefficients, logits = coefficients + step * direction, logits + step * change
    return coefficients


def _step_length(
    logits: torch.Tensor,
    change: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor,
    slope: torch.Tensor,
    bend: torch.Tensor,
) -> torch.Tensor:
    """Newton steps along a line, each held to a few logits so that it can't overshoot."""
    step, weighted = torch.zeros(logits.shape[1]), weights * change
    squares = weighted * change
    reach = 2 / (squares.sum(0) / (weights.sum(0) + 1e-9) + 1e-12).sqrt()
    for _ in range(2):
        p = (logits + step * change).clamp(-30, 30).sigmoid()
        first = (weighted * (p - targets)).sum(0) + slope + step * bend
        second = (squares * p * (1 - p)).sum(0) + bend + 1e-12
        step = step - (first / second).clamp(-reach, reach)
    return step
