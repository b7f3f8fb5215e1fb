"""The smoothness model: a cell probably moves as one of its neighbours does.

Flows are ``(N, 2, H, W)`` and costs ``(N, 1, H, W)``.
"""

import torch
from torch import Tensor

from mmflowu.models.flow.kalman.measurement import Level
from mmflowu.ops.filters import blur_widely, median, pad
from mmflowu.ops.matrices import information_form, invert, plus_identity
from mmflowu.ops.pooling import pool_evidence

_TIE = 4e-4  # What the last candidate must gain over the first.
_MIN_COST, _MIN_VAR = 0.0125, 0.025  # Floors, so that no single cell outvotes all others.
_DISAGREEMENT = 0.75  # The doubt that a squared cell of forward-backward error adds.
_SURROUND = 3.0  # The weight of the wider surroundings, against the cell's own 1.


def search(level: Level, flow: Tensor, radius: int) -> Tensor:
    """Try every whole step of up to ``radius`` cells, which a linear model would not find."""
    span = range(-radius, radius + 1)
    steps = sorted(((x, y) for x in span for y in span), key=lambda s: s[0] ** 2 + s[1] ** 2)
    cost = level.cost(_shifted(level.warp(flow[:, None]), steps).flatten(1, 2))
    choice = _one_hot_minimum(cost)[0]
    step = torch.einsum('nkhw,kc->nchw', choice, flow.new_tensor(steps))
    return median(median(flow + step), 2)


def adopt(
    level: Level, flow: Tensor, distances: tuple[int, ...], guess: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Give each cell the flow that fits it best: its own, a neighbour's or the ``guess``.

    Returns:
        The flow and its cost.
    """
    cost = level.cost(level.warp(flow[:, None]))
    for d in distances:
        flows = _shifted(flow, [(0, 0), (0, -d), (0, d), (-d, 0), (d, 0)])
        if guess is not None:
            flows, guess = torch.cat([flows, guess[:, None]], dim=1), None
        costs = torch.cat([cost, level.cost(level.warp(flows[:, 1:]))], dim=1)
        choice, cost = _one_hot_minimum(costs)
        flow = flows.mul_(choice[:, :, None]).sum(1)
    return flow, cost


def share(
    flow: Tensor,
    cov: Tensor,
    cost: Tensor,
    colours: Tensor,
    distances: tuple[int, ...],
    disagreement: Tensor | None = None,
) -> Tensor:
    """Pool the flow among neighbours, each weighted by its information and by how well it fits.

    A forward-backward ``disagreement`` marks occlusions, which are filled from further away.
    """
    information = invert(plus_identity(cov, _MIN_VAR)).div_((cost + _MIN_COST) ** 3)
    evidence = information_form(information, flow)
    if disagreement is not None:
        evidence /= 1 + _DISAGREEMENT * disagreement
        evidence.add_(blur_widely(evidence), alpha=_SURROUND)
    return pool_evidence(evidence, colours, distances)


def _shifted(x: Tensor, steps: list[tuple[int, int]]) -> Tensor:
    """Return ``(N, K, C, H, W)``: the values that lie each of K (x, y) steps away."""
    reach, (height, width) = max(map(max, steps)), x.shape[-2:]
    x = pad(x, *[reach] * 4)
    views = [x.narrow(-1, reach + dx, width).narrow(-2, reach + dy, height) for dx, dy in steps]
    return torch.stack(views, dim=1)


def _one_hot_minimum(costs: Tensor) -> tuple[Tensor, Tensor]:
    """Mark the least of ``(N, K, H, W)`` costs, the first on a tie, and return it too.

    On the CPU this is several times faster than ``argmin`` and ``gather``.
    """
    count = costs.shape[1]
    costs += _TIE * torch.arange(count, device=costs.device).view(-1, 1, 1) / count
    least = costs.amin(1, keepdim=True)
    marks = torch.sub(least, costs, out=costs).sign_().add_(1)
    return marks.div_(marks.sum(1, keepdim=True)), least
