"""Saves flow results, as ``mmflowu flow`` does."""

import re
from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from mmflowu.apis.flow_inferencer import FlowResult
from mmflowu.fileio.files import atomic_write, check_results_folder
from mmflowu.fileio.flo import write_flo
from mmflowu.visualization.flow import FlowPainter

_OURS = re.compile(r'flow(_\d{6,})?\.(flo|npz|png)')


class FlowWriter:
    """Writes ``flow.*`` for a lone pair, and ``flow_000000.*`` onwards for a sequence.

    Args:
        folder: Where. Earlier results in it are refused, unless ``overwrite`` is set; then they are
            removed once there is a new one.
        formats: Any of 'flo', 'npz' and 'png'.
        sequence: Whether more than one result may come.
        max_flow: See :class:`FlowPainter`. By default it suits a lone pair's flow. A sequence's
            later motion is unknown, so there it is a twentieth of the frames' longer side.
        max_std: Likewise.
        overwrite: See ``folder``.
    """

    def __init__(
        self,
        folder: Path,
        formats: Collection[str],
        sequence: bool,
        max_flow: float | None = None,
        max_std: float = 30.0,
        overwrite: bool = False,
    ) -> None:
        self._earlier = [path for path in folder.glob('flow*') if _OURS.fullmatch(path.name)]
        check_results_folder(folder, bool(self._earlier), overwrite)
        self.folder, self.formats, self.sequence = folder, formats, sequence
        self._max_flow, self._max_std = max_flow, max_std
        self._painter: FlowPainter | None = None
        self.count = 0

    def write(self, result: FlowResult) -> None:
        """Write the next result. Each file is whole or absent."""
        self._painter = self._painter or FlowPainter(self._flow_scale(result.flow), self._max_std)
        while self._earlier:
            self._earlier.pop().unlink()
        stem = self.folder / (f'flow_{self.count:06d}' if self.sequence else 'flow')
        if 'flo' in self.formats:
            with atomic_write(stem.with_suffix('.flo')) as file:
                write_flo(file, result.flow)
        if 'npz' in self.formats:
            with atomic_write(stem.with_suffix('.npz')) as file:
                np.savez(file, flow=result.flow, cov=np.asarray(result.cov))
        if 'png' in self.formats:
            picture = self._painter.figure(*result.frames, result.flow, result.std)
            with atomic_write(stem.with_suffix('.png')) as file:
                file.write(cv2.imencode('.png', picture)[1].tobytes())
        self.count += 1

    def _flow_scale(self, flow: np.ndarray) -> float:
        if self._max_flow is not None:
            return self._max_flow
        if self.sequence:
            return max(flow.shape[:2]) / 20
        return max(float(np.percentile(np.hypot(flow[..., 0], flow[..., 1]), 99)), 1)
