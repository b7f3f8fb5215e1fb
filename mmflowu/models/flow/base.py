"""The contract of a flow estimator."""

from abc import abstractmethod
from typing import Any

from mmengine.model import BaseModule
from torch import Tensor

from mmflowu.compat.mmtrack_data import dense_flow
from mmflowu.errors import InputError
from mmflowu.structures import FlowField


class FlowEstimator(BaseModule):
    """Anything that can be the ``motion`` of :class:`FGFA` or :class:`FlowModel`.

    Attributes:
        has_covariance: Whether its results have a ``cov``.
        is_calibrated: Whether that is meant as a true covariance, and not only to rank pixels.
    """

    has_covariance: bool
    is_calibrated: bool = True

    @abstractmethod
    def forward(self, key: Tensor, ref: Tensor) -> FlowField:
        """Estimate where each point of ``key`` is in ``ref``.

        Both are ``(N, 3, H, W)`` raw frames of any size: BGR, from 0 to 255, with no padding.
        """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call ``forward``. Three arguments are MMTracking's call, and get its kind of answer."""
        call = super().__call__
        return dense_flow(call, *args) if len(args) == 3 else call(*args, **kwargs)

    def follow(self, key: Tensor, ref: Tensor, previous: FlowField | None) -> FlowField:
        """Like ``forward``, given the result of the pair that ended in ``key``, which may help."""
        return self(key, ref)


def check_pair(key: Tensor, ref: Tensor) -> None:
    """Refuse frames that break the contract of :meth:`FlowEstimator.forward`."""
    if key.shape != ref.shape or key.ndim != 4 or key.shape[1] != 3:
        raise InputError(
            'Flow needs two batches of one shape (N, 3, H, W), '
            f'not {tuple(key.shape)} and {tuple(ref.shape)}'
        )
