"""The contract of a flow estimator."""

from abc import abstractmethod

from mmengine.model import BaseModule
from torch import Tensor

from mmflowu.structures import FlowField


class FlowEstimator(BaseModule):
    """Anything that can be the ``motion`` of :class:`FGFA` or :class:`FlowModel`.

    Attributes:
        has_covariance: Whether its results have a ``cov``.
    """

    has_covariance: bool

    @abstractmethod
    def forward(self, key: Tensor, ref: Tensor) -> FlowField:
        """Estimate where each point of ``key`` is in ``ref``.

        Both are ``(N, 3, H, W)`` raw frames of any size: BGR, from 0 to 255, with no padding.
        """
