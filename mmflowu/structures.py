"""What every flow estimator returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from mmflowu.ops import cell_centres, sample, transform_flow


@dataclass(frozen=True)
class FlowField:
    """Flow from key frames to reference frames, on a grid over the key frames.

    Attributes:
        flow: ``(N, 2, H, W)``, ordered (dx, dy), in cells of this grid.
        cov: ``(N, 2, 2, H, W)`` covariance of ``flow``, or None if the estimator has none.
        stride: The (height, width) of a cell, in pixels of the frames.
    """

    flow: Tensor
    cov: Tensor | None
    stride: tuple[float, float]

    def resample(self, size: Sequence[int], stride: tuple[float, float]) -> 'FlowField':
        """Return the same motion on another grid over the frames, in that grid's cells."""
        if (tuple(size), tuple(stride)) == (self.flow.shape[-2:], self.stride):
            return self
        scale_y, scale_x = self.stride[0] / stride[0], self.stride[1] / stride[1]
        centres = cell_centres(size, self.flow.device)
        positions = centres / centres.new_tensor([scale_x, scale_y]).view(2, 1, 1)
        positions = positions.expand(len(self.flow), -1, -1, -1)
        # Scaling comes first, because the new grid is often the full frame.
        flow, cov = transform_flow(self.flow, ((scale_x, 0), (0, scale_y)), self.cov)
        if cov is not None:
            cov = sample(cov.flatten(1, 2), positions).unflatten(1, (2, 2))
        return FlowField(sample(flow, positions), cov, stride)

    def std(self) -> Tensor | None:
        """Return ``sqrt(var_x + var_y)`` (Eq. 7) as ``(N, H, W)``, in pixels of the frames."""
        if self.cov is None:
            return None
        var_x, var_y = self.cov[:, 0, 0], self.cov[:, 1, 1]
        return (var_x * self.stride[1] ** 2 + var_y * self.stride[0] ** 2).sqrt()
