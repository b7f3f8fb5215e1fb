"""Smooths a flow field where it is unsure, and not across the edges of the image."""

from torch import Tensor

from mmflowu.ops.matrices import moments

_NEIGHBOUR = 8.0  # The weight of a neighbour of the same colour, against the cell's own 1.
_COLOUR_STEP = 30.0  # The difference in grey levels, over all channels, that divides it by e.


def pool_evidence(evidence: Tensor, colours: Tensor, distances: tuple[int, ...]) -> Tensor:
    """Add to each cell's evidence that of its neighbours of like colour, and return the flow.

    Args:
        evidence: ``(N, 5, H, W)``, from ``matrices.information_form``.
        colours: ``(N, 3, H, W)``, from 0 to 255.
        distances: One round for each, with the four neighbours that far away.
    """
    for distance in distances:
        pooled = evidence.clone()
        for axis in (-2, -1):
            length = evidence.shape[axis] - distance
            if length < 1:
                continue
            near, far = ((axis, start, length) for start in (0, distance))
            contrast = (colours.narrow(*near) - colours.narrow(*far)).abs_().sum(1, keepdim=True)
            weight = contrast.mul_(-1 / _COLOUR_STEP).exp_()
            pooled.narrow(*near).addcmul_(evidence.narrow(*far), weight, value=_NEIGHBOUR)
            pooled.narrow(*far).addcmul_(evidence.narrow(*near), weight, value=_NEIGHBOUR)
        evidence = pooled
    return moments(evidence)[0]
