"""Small filters on ``(..., H, W)`` maps. They repeat the border.

They are sums of shifted slices, which on the CPU is several times faster than torch's pooling and
one-channel convolutions, and is never run in half precision by autocast.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def pad(x: Tensor, left: int, right: int, top: int, bottom: int) -> Tensor:
    """Extend ``(N, C, H, W)`` maps by repeating their border."""
    return (
        F.pad(x, (left, right, top, bottom), mode='replicate') if left + right + top + bottom else x
    )


def halve(x: Tensor) -> Tensor:
    """Blur with (1, 3, 3, 1) / 8 and keep every second value: one level of a Gaussian pyramid.

    The filter has an even length, so that each new cell is centred on the four that it replaces.
    """
    x = pad(x, 0, 0, 1, 1 + x.shape[-2] % 2)
    x = (x[..., 1:-2:2, :] + x[..., 2:-1:2, :]).mul_(3).add_(x[..., :-3:2, :]).add_(x[..., 3::2, :])
    x = pad(x, 1, 1 + x.shape[-1] % 2, 0, 0)
    x = (x[..., 1:-2:2] + x[..., 2:-1:2]).mul_(3).add_(x[..., :-3:2]).add_(x[..., 3::2])
    return x.mul_(1 / 64)


def pad_to_even(x: Tensor) -> Tensor:
    """Repeat the last row and column where their number is odd."""
    return pad(x, 0, x.shape[-1] % 2, 0, x.shape[-2] % 2)


def pool(x: Tensor) -> Tensor:
    """Average each 2 x 2 block: cheaper than :func:`halve`, and good enough before a blur."""
    x = pad_to_even(x)
    x = x[..., ::2, :] + x[..., 1::2, :]
    return (x[..., ::2] + x[..., 1::2]).mul_(0.25)


def enlarge(x: Tensor, size: Sequence[int], factor: int = 2) -> Tensor:
    """Interpolate onto a grid of ``size`` whose cells are ``factor`` times smaller."""
    return F.interpolate(x, scale_factor=factor, mode='bilinear')[..., : size[0], : size[1]]


def blur(x: Tensor, steps: tuple[int, ...] = (1, 1)) -> Tensor:
    """Average each value with the one ``step`` away, for each of ``steps``, whose sum is even.

    (1, 1) is the binomial filter of width 3, and (1, 2, 3) a flat-topped one of width 7.
    """
    x = pad(x, *[sum(steps) // 2] * 4)
    for step in steps:
        x = x[..., step:, :] + x[..., :-step, :]
        x = x[..., step:] + x[..., :-step]
    return x.mul_(4.0 ** -len(steps))


def blur_widely(x: Tensor, levels: int = 2) -> Tensor:
    """Blur over about ``2**levels`` cells, by going down a pyramid and back."""
    small = x
    for _ in range(levels - 1):
        small = pool(small)
    # The result is so smooth that the last, largest step can just repeat values.
    small = enlarge(halve(small), [(side + 1) // 2 for side in x.shape[-2:]], 2 ** (levels - 1))
    return F.interpolate(small, scale_factor=2)[..., : x.shape[-2], : x.shape[-1]]


def median(x: Tensor, spacing: int = 1) -> Tensor:
    """Take the median of three cells ``spacing`` apart along the columns, then along the rows."""
    x = pad(x, *[spacing] * 4)
    for axis in (-2, -1):
        a, b, c = (x.narrow(axis, i * spacing, x.shape[axis] - 2 * spacing) for i in range(3))
        x = torch.maximum(torch.minimum(a, b), torch.minimum(torch.maximum(a, b), c))
    return x
