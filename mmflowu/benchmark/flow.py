"""Times the flow estimators beside OpenCV's, in one run."""

import time

import cv2
import numpy as np
import torch

from mmflowu.datasets import GeneratedPairs
from mmflowu.evaluation.tables import markdown_table
from mmflowu.fileio.image import read_image
from mmflowu.models.flow import build_estimator
from mmflowu.presets import FLOW_PRESETS

# The paper's network is timed with random weights, which take as long as any.
_MODELS: dict[str, str | dict] = {
    **{name: name for name in (*FLOW_PRESETS, 'dis-check', 'farneback')},
    'FlowNetU, full width': dict(type='mmflowu.FlowNetU'),
}


@torch.inference_mode()
def time_flow(
    images: list[str] | None, device: str, batch_size: int, threads: int, rounds: int
) -> dict[str, dict[str, float]]:
    """Return each estimator's median milliseconds for a pair, to its own grid and to every pixel.

    The estimators take turns, so that a busy machine slows them alike. Without ``images`` the pair
    is a generated one of Sintel's size.
    """
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    if images:
        pair = torch.from_numpy(np.stack([read_image(path) for path in images])).permute(0, 3, 1, 2)
    else:
        pair = GeneratedPairs(1, size=(1024, 436))[0]['frames']
    key, ref = (frame.repeat(batch_size, 1, 1, 1).to(device) for frame in pair)

    estimators = {name: build_estimator(model).to(device) for name, model in _MODELS.items()}
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in estimators}
    for _ in range(1 + rounds):
        for name, estimator in estimators.items():
            start = time.perf_counter()
            field = estimator(key, ref)
            field.flow[0, 0, 0, 0].item()  # Waits for a GPU.
            estimated = time.perf_counter()
            field.resample(key.shape[-2:], (1, 1)).flow[0, 0, 0, 0].item()
            times[name].append((estimated - start, time.perf_counter() - start))
    medians = {name: np.median(values[1:], 0) * 1000 / batch_size for name, values in times.items()}
    return {name: {'own_grid': own, 'every_pixel': full} for name, (own, full) in medians.items()}


def flow_table(times: dict[str, dict[str, float]]) -> str:
    """Lay out the result of :func:`time_flow`."""
    rows = [[name, *(f'{ms:.1f}' for ms in row.values())] for name, row in times.items()]
    return markdown_table([['ms a pair', 'Own grid', 'Every pixel'], *rows])
