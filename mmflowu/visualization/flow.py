"""Pictures of flow and its uncertainty. All images are BGR uint8."""

from functools import cached_property

import cv2
import numpy as np

from mmflowu.errors import InputError

_PANEL_WIDTH = 512
_MAX_PANEL_HEIGHT = 768
_LEGEND_HEIGHT = 84
_STD_DECADES = 3


class FlowPainter:
    """Draws on fixed colour scales, so that the pictures of one video can be compared.

    Args:
        max_flow: The motion, in pixels, that gets the strongest colour. Hue is the direction, and
            saturation the square root of the length.
        max_std: The ``sqrt(var_x + var_y)``, in pixels, that is dark red. The scale is logarithmic,
            and a thousandth of it is dark blue.
    """

    def __init__(self, max_flow: float, max_std: float = 30.0) -> None:
        if not (0 < max_flow < np.inf and 0 < max_std < np.inf):
            raise InputError(f'The colour scales must be above 0, not {max_flow} and {max_std}')
        self.max_flow = max_flow
        self.max_std = max_std

    def flow(self, flow: np.ndarray) -> np.ndarray:
        """Colour ``(H, W, 2)`` flow."""
        length, angle = cv2.cartToPolar(flow[..., 0], flow[..., 1], angleInDegrees=True)
        saturation = np.sqrt(np.minimum(length / self.max_flow, 1))
        hsv = np.dstack([angle, saturation, np.ones_like(angle)])
        return cv2.convertScaleAbs(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR), alpha=255)

    def std(self, std: np.ndarray) -> np.ndarray:
        """Colour ``(H, W)`` uncertainties."""
        level = 1 + np.log10(np.maximum(std / self.max_std, 1e-9)) / _STD_DECADES
        return cv2.applyColorMap(
            np.rint(255 * level.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_TURBO
        )

    def figure(
        self, first: np.ndarray, second: np.ndarray, flow: np.ndarray, std: np.ndarray
    ) -> np.ndarray:
        """Lay out both frames above their flow and its uncertainty, with a legend."""
        height, width = flow.shape[:2]
        scale = min(_PANEL_WIDTH / width, _MAX_PANEL_HEIGHT / height)
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        first, second, flow, std = (
            cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (first, second, flow, std)
        )
        rows = ((first.astype(np.uint8), second.astype(np.uint8)), (self.flow(flow), self.std(std)))
        margin = ((0, 0), (0, _PANEL_WIDTH - size[0]), (0, 0))
        panels = [np.hstack([np.pad(x, margin, constant_values=255) for x in row]) for row in rows]
        return np.vstack([*panels, self._legend])

    @cached_property
    def _legend(self) -> np.ndarray:
        legend = np.full((_LEGEND_HEIGHT, 2 * _PANEL_WIDTH, 3), 255, np.uint8)

        def write(text: str, x: int, y: int) -> None:
            cv2.putText(
                legend, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA
            )

        axis = np.linspace(-self.max_flow, self.max_flow, 72, dtype=np.float32)
        vectors = np.dstack(np.meshgrid(axis, axis))
        disc = np.linalg.norm(vectors, axis=2) <= self.max_flow
        legend[6:78, 12:84][disc] = self.flow(vectors)[disc]
        write('Flow: hue is the direction', 96, 36)
        write(f'The rim is {self.max_flow:.3g} px', 96, 58)

        left, length = _PANEL_WIDTH + 24, 450
        stds = self.max_std * np.logspace(-_STD_DECADES, 0, length)
        legend[32:52, left : left + length] = self.std(stds[None])
        write('Uncertainty: standard deviation in px', left, 24)
        for decade in range(_STD_DECADES + 1):
            value = self.max_std / 10 ** (_STD_DECADES - decade)
            write(f'{value:.3g}', left + length * decade // _STD_DECADES - 10, 70)
        return legend
