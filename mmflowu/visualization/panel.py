"""A panel below a frame that shows where its features came from."""

import cv2
import numpy as np
from mmdet.structures import DetDataSample

from mmflowu.models.stream import Explanation
from mmflowu.visualization.flow import FlowPainter

MIN_WIDTH = 512  # A narrower picture cuts the captions off.
_CAPTION, _GAP, _BACKGROUND = 20, 2, 32


def add_panel(picture: np.ndarray, sample: DetDataSample) -> np.ndarray:
    """Return ``picture`` above a column for each frame of the window, earliest first.

    The rows are the flow to that frame, its uncertainty, and the frame's weight, all on scales
    that stay fixed over a video.
    """
    explanation: Explanation = sample.explanation
    past, future = explanation.window
    height, width = picture.shape[:2]
    pitch = max(width // max(past + 1 + future, 4), 2 * _GAP)
    tile = (pitch - _GAP, max(pitch * height // width, 1))

    side = max(sample.img_shape)
    painter = FlowPainter(max_flow=side / 20, max_std=side / 10)
    full_weight = min(3 / (past + 1 + future), 1)
    captions = (
        f'Flow to frames {-past:+d} to {future:+d}: hue is direction, to {painter.max_flow:.0f} px',
        f'Its uncertainty: blue {painter.max_std / 1000:.2g} px to red {painter.max_std:.0f} px',
        f'Weight of each frame: black 0 to white {full_weight:.2g}',
    )
    rows = np.full((len(captions), _CAPTION + tile[1], width, 3), _BACKGROUND, np.uint8)
    for row, caption in zip(rows, captions, strict=True):
        cv2.putText(
            row, caption, (2, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (230,) * 3, 1, cv2.LINE_AA
        )

    def place(row: int, offset: int, image: np.ndarray) -> None:
        left = (offset + past) * pitch
        if left + pitch <= width:
            rows[row, _CAPTION:, left : left + tile[0]] = image

    def shrunk(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, tile, interpolation=cv2.INTER_AREA)

    if (field := explanation.field) is not None:
        flows = (
            (field.flow.movedim(1, -1) * field.flow.new_tensor(field.stride[::-1])).cpu().numpy()
        )
        stds = field.std()
        for index, offset in enumerate(explanation.offsets):
            place(0, offset, painter.flow(shrunk(flows[index])))
            if stds is not None:
                place(1, offset, painter.std(shrunk(stds[index].cpu().numpy())))
    offsets, weights = np.array([0, *explanation.offsets]), explanation.weights.cpu().numpy()
    for offset in set(offsets.tolist()):  # An end frame may fill several places of the window.
        share = shrunk(weights[offsets == offset].sum(0)) / full_weight
        place(2, offset, np.rint(255 * share.clip(0, 1))[..., None])
    return np.vstack([picture, *rows])
