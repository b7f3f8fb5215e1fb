"""The error that the filter's covariance leaves out.

That covariance holds if each window has one motion and was matched to the right place. Motion
edges, occlusion and false matches break this, and they cause most of the error.
"""

from torch import Tensor

from mmflowu.ops.filters import blur, blur_widely, enlarge
from mmflowu.ops.matrices import plus_identity, squared_length, trace

MAX_VAR = 16.0  # In cells squared. It keeps every matrix well conditioned in float32.
# Each sign of error adds to the standard deviation with a weight.
_POSTERIOR, _SPREAD, _SHARING, _DRIFT, _OCCLUSION = 0.13, 0.8, 0.8, 0.18, 1.1
_SURE, _LOST, _TURNING_VAR = 0.5, 3.0, 1.2


def widen(
    cov: Tensor,
    residual: Tensor,
    flow: Tensor,
    measured: Tensor,
    matched: Tensor,
    disagreement: Tensor,
) -> Tensor:
    """Return the covariance of the final ``flow``.

    Args:
        cov: The filter's.
        residual: The absolute error of the warped image.
        flow: The result.
        measured: The flow before its last pooling with the neighbours.
        matched: The flow before this level's updates.
        disagreement: The squared forward-backward error, one level up.
    """
    occlusion = 2 * enlarge(blur_widely(disagreement).sqrt_(), flow.shape[-2:]) * blur(residual)
    spread = blur_widely(squared_length(flow - blur_widely(flow, 3)).sqrt_(), 3)
    sharing = blur(squared_length(flow - measured), (1, 1, 2)).sqrt_()
    drift = blur_widely(squared_length(flow - matched)).sqrt_()
    extra = _SPREAD * spread + _SHARING * sharing + _DRIFT * drift + _OCCLUSION * occlusion

    # Pooling with the neighbours makes the flow better than the filter knows, except where the
    # images say nothing at all.
    blank = (trace(cov) / (2 * MAX_VAR)).square_()
    cov = cov * (_POSTERIOR**2 + (1 - _POSTERIOR**2) * blank)
    own = trace(cov).sqrt_()
    cov = plus_identity(cov, extra * (own + extra / 2))  # The trace becomes (own + extra)**2.

    # Errors have heavy tails: where the signs are weak the flow is better than their sum says, and
    # where they are strong it is much worse.
    var = (own + extra).square_()
    return cov * (_SURE + (_LOST - _SURE) * var / (var + _TURNING_VAR)).square_()
