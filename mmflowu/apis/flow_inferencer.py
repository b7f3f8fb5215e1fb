"""Flow and its covariance for a pair of images, or for a video."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from mmflowu.apis.devices import choose_device
from mmflowu.compat.checkpoints import load_checkpoint
from mmflowu.errors import InputError
from mmflowu.fileio.frames import read_frames
from mmflowu.fileio.image import Image, load_frame
from mmflowu.loading import load_part
from mmflowu.models import FlowModel
from mmflowu.structures import FlowField


@dataclass(frozen=True)
class FlowResult:
    """The motion of each pixel of the first image.

    Attributes:
        flow: ``(H, W, 2)`` float32 (dx, dy), in pixels.
        cov: Its ``(H, W, 2, 2)`` covariance. None only for a model that has none, such as FlowNetS.
        frames: Both images, as BGR from 0 to 255.
    """

    flow: np.ndarray
    cov: np.ndarray | None
    frames: tuple[np.ndarray, np.ndarray]

    @property
    def std(self) -> np.ndarray:
        """``sqrt(var_x + var_y)``, as ``(H, W)``."""
        if self.cov is None:
            raise InputError('This flow model gives no covariance')
        return np.sqrt(self.cov[..., 0, 0] + self.cov[..., 1, 1])


class FlowInferencer:
    """Estimates flow. An image is a path, or an array that is BGR or grey, of 8 or 16 bits.

    Args:
        model: 'kalman', 'kalman-fast', 'flownetu-slim', or the config of a flow estimator.
        weights: A checkpoint, which a config of a learned estimator needs.
        device: By default, a GPU if there is one.

    Example:
        >>> result = FlowInferencer('kalman')('a.png', 'b.png')
        >>> result.flow.shape, result.cov.shape
        ((480, 640, 2), (480, 640, 2, 2))
    """

    def __init__(
        self, model: str | dict = 'kalman', weights: str | None = None, device: str | None = None
    ) -> None:
        wrapper = FlowModel(model)
        if weights:
            load_part(wrapper, 'motion', load_checkpoint(weights), weights)
        elif not wrapper.is_ready:
            raise InputError(f'{type(wrapper.motion).__name__} needs weights')
        self.device = choose_device(device)
        self.estimator = wrapper.motion.to(self.device).eval()

    def __call__(self, image1: Image, image2: Image) -> FlowResult:
        """Return the flow from ``image1`` to ``image2``."""
        return next(self.stream([image1, image2]))

    def stream(self, frames: Iterable[Image] | str | PathLike) -> Iterator[FlowResult]:
        """Yield the flow from each frame to the next, lazily. Each pair may help the one after it.

        Args:
            frames: A video file, a folder of images, or any iterable of images.
        """
        images = read_frames(Path(frames)) if isinstance(frames, str | PathLike) else frames
        field = None
        for index, pair in enumerate(pairwise(map(load_frame, images))):
            if pair[0].shape != pair[1].shape:
                sizes = ' and '.join(f'{frame.shape[1]} x {frame.shape[0]}' for frame in pair)
                raise InputError(f'Images {index} and {index + 1} differ in size: {sizes}')
            field, result = self._estimate(pair, field)
            yield result

    @torch.inference_mode()
    def _estimate(
        self, pair: tuple[np.ndarray, np.ndarray], previous: FlowField | None
    ) -> tuple[FlowField, FlowResult]:
        frames = torch.from_numpy(np.stack([frame.transpose(2, 0, 1) for frame in pair]))
        field = self.estimator.follow(*frames.to(self.device).contiguous().split(1), previous)
        full = field.resample(pair[0].shape[:2], (1, 1))
        flow = full.flow[0].permute(1, 2, 0).contiguous().cpu().numpy()
        cov = (
            None if full.cov is None else full.cov[0].permute(2, 3, 0, 1).contiguous().cpu().numpy()
        )
        return field, FlowResult(flow, cov, pair)
