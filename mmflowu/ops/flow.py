"""How flow and its covariance change with the coordinates."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

Matrix = Sequence[Sequence[float]]


def transform_flow(
    flow: Tensor, matrix: Matrix, cov: Tensor | None = None
) -> tuple[Tensor, Tensor | None]:
    """Map ``(..., 2, H, W)`` flow to ``A f``, and ``(..., 2, 2, H, W)`` covariance to ``A C A^T``.

    Only the values change; moving them to their new cells is the caller's part.
    """
    a = flow.new_tensor(matrix)[..., None, None]

    # Written out, because autocast would run a matrix product in half precision.
    def multiply(vectors: Tensor) -> Tensor:
        return a[:, 0] * vectors[..., :1, :, :] + a[:, 1] * vectors[..., 1:, :, :]

    if cov is not None:
        cov = multiply(multiply(cov).transpose(-4, -3))
    return multiply(flow), cov


def flip_flow(flow: Tensor, horizontal: bool) -> Tensor:
    """Return the ``(..., 2, H, W)`` flow between two frames after both are mirrored."""
    axis, mirror = (-1, ((-1, 0), (0, 1))) if horizontal else (-2, ((1, 0), (0, -1)))
    return transform_flow(flow.flip(axis), mirror)[0]


def resize_flow(flow: Tensor, size: Sequence[int]) -> Tensor:
    """Return the ``(N, 2, H, W)`` flow between two frames after both are resized to ``size``."""
    scale = ((size[1] / flow.shape[-1], 0), (0, size[0] / flow.shape[-2]))
    return transform_flow(F.interpolate(flow, tuple(size), mode='bilinear'), scale)[0]
