"""Losses for supervised flow. Flow, log-variance and target are all ``(N, 2, H, W)``."""

import torch
import torch.nn.functional as F
from torch import Tensor


def endpoint_error(flow: Tensor, target: Tensor) -> Tensor:
    """Return the ``(N, H, W)`` distance between each vector and its target."""
    return torch.linalg.vector_norm(flow - target, dim=1)


def gaussian_nll(flow: Tensor, log_var: Tensor, target: Tensor, beta: float = 0.0) -> Tensor:
    """Return Eq. 2 without its constant, summed over x and y, as ``(N, H, W)``.

    Each term is weighted by its variance to the power ``beta`` (Seitzer et al., 2022). The weight
    takes no gradient, so the best flow and variance stay the same.
    """
    nll = 0.5 * ((flow - target).square() * (-log_var).exp() + log_var)
    return (nll * (beta * log_var.detach()).exp()).sum(1)


def pool_target(target: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    """Average the known vectors in each cell of a coarser grid, leaving their unit as it is.

    Args:
        target: True flow, NaN where it is unknown.
        stride: The side of a cell.

    Returns:
        The averages, and an ``(N, h, w)`` mask of the cells that have one.
    """
    known = target.isfinite().all(1, keepdim=True)
    sums = torch.cat([target.where(known, 0), known], dim=1)
    total, count = F.avg_pool2d(sums, stride, ceil_mode=True, divisor_override=1).split(2, dim=1)
    return total / count.clamp(min=1), count[:, 0] > 0


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Average ``(N, H, W)`` values over each sample's mask, then over the samples."""
    return ((values * mask).sum((1, 2)) / mask.sum((1, 2)).clamp(min=1)).mean()
