"""What every flow estimator returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from mmflowu.ops import cell_centres, destinations, sample, transform_flow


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

    def __len__(self) -> int:
        return len(self.flow)

    def __getitem__(self, index: slice | list[int]) -> 'FlowField':
        cov = None if self.cov is None else self.cov[index]
        return FlowField(self.flow[index], cov, self.stride)

    @staticmethod
    def cat(fields: Sequence['FlowField']) -> 'FlowField':
        """Join fields on one grid into one batch."""
        covs = [field.cov for field in fields if field.cov is not None]
        flow = torch.cat([field.flow for field in fields])
        return FlowField(flow, torch.cat(covs) if covs else None, fields[0].stride)

    def then(self, onward: 'FlowField') -> 'FlowField':
        """Follow this flow, and from where it lands ``onward``, which is on the same grid.

        An estimator repeats its mistakes from frame to frame, so the standard deviations add up,
        not the variances. The onward motion is taken to be the same all around the landing place.
        A batch of one serves all of the other.
        """
        count = max(len(self), len(onward))
        positions = destinations(self.flow).expand(count, -1, -1, -1)

        def there(values: Tensor) -> Tensor:
            return sample(values.expand(count, -1, -1, -1), positions)

        cov = None
        if self.cov is not None and onward.cov is not None:
            cov = _bound_sum(self.cov, there(onward.cov.flatten(1, 2)).unflatten(1, (2, 2)))
        return FlowField(self.flow + there(onward.flow), cov, self.stride)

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


def _bound_sum(first: Tensor, second: Tensor) -> Tensor:
    """Return a covariance that covers the sum of two errors, however they are correlated."""
    a, b = ((cov[:, :1, :1] + cov[:, 1:, 1:]).clamp_min(1e-12).sqrt() for cov in (first, second))
    return (a + b) * (first / a + second / b)
