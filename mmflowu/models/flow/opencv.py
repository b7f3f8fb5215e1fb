"""OpenCV's flow methods and the classical confidence measures, as baselines."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor

from mmflowu.errors import InputError
from mmflowu.models.flow.base import FlowEstimator, check_pair
from mmflowu.ops import warp
from mmflowu.registry import MODELS
from mmflowu.structures import FlowField


def _lucas_kanade(key: np.ndarray, ref: np.ndarray) -> np.ndarray:
    """Track every pixel. A lost one keeps the tracker's last estimate."""
    pixels = np.indices(key.shape, np.float32)[::-1].reshape(2, -1).T.copy()
    tracked = cv2.calcOpticalFlowPyrLK(
        key, ref, pixels, pixels.copy(), winSize=(15, 15), maxLevel=3
    )[0]
    return (tracked - pixels).reshape(*key.shape, 2)


def _farneback(key: np.ndarray, ref: np.ndarray) -> np.ndarray:
    flow = np.empty((*key.shape, 2), np.float32)
    return cv2.calcOpticalFlowFarneback(key, ref, flow, 0.5, 3, 15, 3, 5, 1.2, 0)


def _dis(key: np.ndarray, ref: np.ndarray) -> np.ndarray:
    method = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return method.calc(key, ref, None)  # type: ignore[call-overload]


_METHODS: dict[str, Callable] = {
    'lucas-kanade': _lucas_kanade,
    'farneback': _farneback,
    'dis': _dis,
}
_CONFIDENCES = (None, 'gradient', 'forward-backward')


@MODELS.register_module()
class OpenCVFlow(FlowEstimator):
    """Runs on the CPU, on grey frames.

    Args:
        method: 'lucas-kanade' (pyramidal), 'farneback' or 'dis' (its medium preset).
        confidence: 'gradient' trusts strong image gradients, and 'forward-backward' trusts flow
            that the backward flow undoes. Either gives a ``cov`` that only ranks the pixels.
    """

    is_calibrated = False

    def __init__(self, method: str, confidence: str | None = None) -> None:
        super().__init__()
        if method not in _METHODS or confidence not in _CONFIDENCES:
            raise InputError(
                f'OpenCVFlow has the methods {list(_METHODS)} and the confidences '
                f'{list(_CONFIDENCES)}, not {method!r} and {confidence!r}'
            )
        self.method = method
        self.confidence = confidence
        self.has_covariance = confidence is not None

    def forward(self, key: Tensor, ref: Tensor) -> FlowField:
        check_pair(key, ref)
        keys, refs = _grey(key), _grey(ref)
        flow = self._flow(keys, refs)
        if self.confidence is None:
            return FlowField(flow.to(key.device), None, (1, 1))
        if self.confidence == 'gradient':
            slopes = [np.hypot(*np.array(cv2.spatialGradient(image), np.float32)) for image in keys]
            var = 1 / (1 + torch.from_numpy(np.stack(slopes)))
        else:
            var = (flow + warp(self._flow(refs, keys), flow)[0]).square().sum(1)
        cov = torch.eye(2).view(2, 2, 1, 1) * var[:, None, None]
        return FlowField(flow.to(key.device), cov.to(key.device), (1, 1))

    def _flow(self, keys: list[np.ndarray], refs: list[np.ndarray]) -> Tensor:
        flows = np.stack(list(map(_METHODS[self.method], keys, refs)))
        return torch.from_numpy(flows).permute(0, 3, 1, 2)


def _grey(frames: Tensor) -> list[np.ndarray]:
    images = frames.byte().permute(0, 2, 3, 1).cpu().numpy()
    return [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]
