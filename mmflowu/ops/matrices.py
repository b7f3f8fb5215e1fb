"""A symmetric 2 x 2 matrix in every cell, held as ``(N, 3, H, W)``: xx, xy and yy."""

import torch
from torch import Tensor


def invert(matrix: Tensor) -> Tensor:
    """Turn a covariance into information, or back."""
    xx, xy, yy = matrix.split(1, dim=1)
    return torch.cat([yy, -xy, xx], dim=1).div_(torch.addcmul(xx * yy, xy, xy, value=-1))


def times(matrix: Tensor, vector: Tensor) -> Tensor:
    """Multiply ``(N, 2, H, W)`` vectors."""
    return (matrix[:, :2] * vector[:, :1]).addcmul_(matrix[:, 1:], vector[:, 1:])


def plus_identity(matrix: Tensor, scale: Tensor | float) -> Tensor:
    """Return ``M + scale * I``."""
    matrix = matrix.clone()
    matrix[:, ::2] += scale
    return matrix


def information_form(information: Tensor, mean: Tensor) -> Tensor:
    """Return ``(N, 5, H, W)``: the matrix Y and the vector Y f. In this form, evidence adds up."""
    return torch.cat([information, times(information, mean)], dim=1)


def moments(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and the covariance of an :func:`information_form`."""
    cov = invert(evidence[:, :3])
    return times(cov, evidence[:, 3:]), cov


def unpack(matrix: Tensor) -> Tensor:
    """Return ``(N, 2, 2, H, W)``."""
    return torch.stack([matrix[:, :2], matrix[:, 1:]], dim=1)


def pack(matrix: Tensor) -> Tensor:
    """Undo :func:`unpack`."""
    return torch.cat([matrix[:, 0], matrix[:, 1, 1:]], dim=1)


def trace(matrix: Tensor) -> Tensor:
    """Return ``xx + yy`` as ``(N, 1, H, W)``."""
    return matrix[:, :1] + matrix[:, 2:]


def squared_length(vector: Tensor) -> Tensor:
    """Return ``v^T v`` as ``(N, 1, H, W)``."""
    return vector.square().sum(1, keepdim=True)
