"""Bilinear sampling. Positions are (x, y) in cells, with the grid's top left corner at (0, 0)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def cell_centres(size: Sequence[int], device: torch.device) -> Tensor:
    """Return the ``(2, H, W)`` positions of the cells of a grid of ``size`` (H, W)."""
    y, x = (torch.arange(length, device=device) + 0.5 for length in size)
    return torch.stack(torch.meshgrid(x, y, indexing='xy'))


def sample(values: Tensor, positions: Tensor) -> Tensor:
    """Read ``(N, C, H, W)`` values at ``(N, 2, h, w)`` positions, repeating the border.

    The result is float32: half precision cannot address a fraction of a cell on a large grid.
    """
    height, width = values.shape[-2:]
    grid = positions.permute(0, 2, 3, 1) * positions.new_tensor([2 / width, 2 / height]) - 1
    return F.grid_sample(values.float(), grid, padding_mode='border', align_corners=False)


def destinations(flow: Tensor) -> Tensor:
    """Return the ``(N, 2, H, W)`` positions to which ``flow`` takes the cells' centres."""
    return cell_centres(flow.shape[-2:], flow.device) + flow


def is_inside(positions: Tensor, size: Sequence[float]) -> Tensor:
    """Return an ``(N, H, W)`` mask of the positions within a (height, width) in cells."""
    x, y = positions.unbind(1)
    return (x >= 0) & (x <= size[1]) & (y >= 0) & (y <= size[0])


def warp(features: Tensor, flow: Tensor) -> tuple[Tensor, Tensor]:
    """Pull a reference frame's features onto the key frame (Eq. 4).

    Args:
        features: ``(N, C, H, W)``, of the reference frame.
        flow: ``(N, 2, H, W)``, from the key frame to the reference frame, in cells.

    Returns:
        The warped features, and an ``(N, H, W)`` mask of the samples that lie inside the frame.
    """
    positions = destinations(flow)
    return sample(features, positions), is_inside(positions, features.shape[-2:])
