"""What one level of the pyramid says about a flow. The model is ``ref(x + f) - key(x) = noise``."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mmflowu.ops import cell_centres
from mmflowu.ops.filters import blur, blur_widely, enlarge, pad, pool
from mmflowu.ops.matrices import times

# Brightness is in grey levels before `texture`, and in units of the local contrast after it.
_KEPT_BRIGHTNESS = 0.05
_SENSOR_NOISE = 6.0
_MIN_NOISE_VAR = 0.2
_LINEARISATION_VAR = 0.4  # In cells squared: the error of a straight-line model of the image.
_FIXED_NOISE_VAR = 2500.0  # In grey levels squared, when the noise is not estimated.
_OUTSIDE_COST = 0.3  # Between a good and a bad match, so that flow may leave the frame.
_COST_WINDOW = (1, 2, 3)  # Windows are the steps of `blur`.
_NARROW_WINDOW, _WIDE_WINDOW = (1, 1), (1, 2, 3, 4)
_WINDOW_SAMPLES = 250.0  # How many measurements a window counts as.
_SURROUND = 0.15  # The weight of a narrow window's wider surroundings.


def texture(grey: Tensor, surround: Tensor) -> Tensor:
    """Take out most of the local mean and even out the contrast, so that lighting matters little.

    ``surround`` is ``grey`` halved twice.
    """
    mean = enlarge(surround, grey.shape[-2:], 4)
    contrast = blur_widely((grey - mean).abs_()).add_(_SENSOR_NOISE)
    return torch.add(grey, mean, alpha=_KEPT_BRIGHTNESS - 1).div_(contrast)


class Level:
    """The ``(N, 1, H, W)`` images of one level.

    Args:
        key: The key frames.
        ref: The reference frames.
        estimate_noise: Take each pixel's measurement noise from its residual and its gradient.
            Otherwise it is one constant.
        narrow: Measure in a small window, which suits a filter that has a smoothness model.
    """

    def __init__(self, key: Tensor, ref: Tensor, estimate_noise: bool, narrow: bool) -> None:
        self.key, self.size = key, key.shape[-2:]
        self.estimate_noise, self.narrow = estimate_noise, narrow
        # A rim of NaN marks what is sampled outside the frame, at no cost to the dozens of warps.
        self._ref = F.pad(pad(ref, 1, 1, 1, 1), (1, 1, 1, 1), value=torch.nan)
        self._scale = 2 / key.new_tensor([self.size[1] + 4, self.size[0] + 4]).view(2, 1, 1)
        self._grid = (cell_centres(self.size, key.device) + 2) * self._scale - 1

    def warp(self, flows: Tensor) -> Tensor:
        """Warp by ``(N, K, 2, H, W)`` flows. Return ``(N, K, H, W)`` images, NaN where outside."""
        grid = torch.addcmul(self._grid, flows, self._scale).flatten(0, 1).permute(0, 2, 3, 1)
        ref = self._ref[:, None].expand(-1, flows.shape[1], -1, -1, -1).flatten(0, 1)
        warped = F.grid_sample(ref, grid, padding_mode='border', align_corners=False)
        return warped.view(len(flows), -1, *self.size)

    def cost(self, warped: Tensor) -> Tensor:
        """Return how badly each of the ``(N, K, H, W)`` warped images fits around each cell."""
        return blur(warped.sub_(self.key).abs_().nan_to_num_(_OUTSIDE_COST), _COST_WINDOW)

    def residual(self, flow: Tensor) -> Tensor:
        """Return the absolute error of the warped image, averaged over each cell of ``flow``."""
        error = self._innovation(flow).abs_().nan_to_num_(_OUTSIDE_COST)
        return error if error.shape[-2:] == flow.shape[-2:] else pool(error)

    def evidence(self, flow: Tensor) -> Tensor:
        """Linearise at ``flow``, and return ``H^T R^-1 H`` and ``H^T R^-1 z`` over each window.

        ``flow`` may be on a grid of half this level's size; the result is on the grid of ``flow``.
        """
        innovation = self._innovation(flow)
        mean_image = torch.add(self.key, innovation, alpha=0.5)
        gradient = _gradient(mean_image).nan_to_num_(0)
        noise_var = innovation.square()
        if self.estimate_noise:
            for slope in gradient.split(1, dim=1):
                noise_var.addcmul_(slope, slope, value=_LINEARISATION_VAR)
            noise_var += _MIN_NOISE_VAR
        else:
            noise_var.mul_(0).add_(_FIXED_NOISE_VAR)
        weight = noise_var.reciprocal_().nan_to_num_(0)  # Outside, there is nothing to measure.
        innovation.nan_to_num_(0)

        weighted = gradient * weight
        pairs = (
            (weighted, gradient[:, :1]),
            (weighted[:, 1:], gradient[:, 1:]),
            (weighted, innovation),
        )
        if flow.shape[-2:] == self.size:
            terms = torch.cat([a * b for a, b in pairs], dim=1)
        else:
            terms = torch.cat([_block_sums(a, b) for a, b in pairs], dim=1)
            terms[:, 3:] /= 2  # The mean of four pixels, whose gradient per cell is twice as steep.
        terms[:, 3:] = times(terms[:, :3], flow).sub_(terms[:, 3:])
        terms = blur(terms, _NARROW_WINDOW if self.narrow else _WIDE_WINDOW)
        if self.narrow:
            terms.add_(blur_widely(terms), alpha=_SURROUND)
        return terms.mul_(_WINDOW_SAMPLES)

    def _innovation(self, flow: Tensor) -> Tensor:
        if flow.shape[-2:] != self.size:
            flow = F.interpolate(2 * flow, scale_factor=2)
        return self.warp(flow[:, None]).sub_(self.key)


def _gradient(image: Tensor) -> Tensor:
    image = pad(image.mul_(0.5), 1, 1, 1, 1)
    gradient = image.new_empty(len(image), 2, image.shape[-2] - 2, image.shape[-1] - 2)
    torch.sub(image[..., 1:-1, 2:], image[..., 1:-1, :-2], out=gradient[:, :1])
    torch.sub(image[..., 2:, 1:-1], image[..., :-2, 1:-1], out=gradient[:, 1:])
    return gradient


def _block_sums(a: Tensor, b: Tensor) -> Tensor:
    """Sum ``a * b`` over each 2 x 2 block, without making the product at full size."""
    rows = (a[..., ::2, :] * b[..., ::2, :]).addcmul_(a[..., 1::2, :], b[..., 1::2, :])
    return rows[..., ::2] + rows[..., 1::2]
