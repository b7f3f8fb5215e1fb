"""Writes video that a browser plays: H.264 with 4:2:0 colour, in MP4."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

_TICKS = 90_000  # A second has at least this many, and a frame at the steady rate a whole number.
_BT709, _LIMITED_RANGE = 1, 1  # FFmpeg's codes.


class VideoWriter:
    """Writes BGR frames of one size, each at its own time. The file is valid once it is closed.

    H.264 needs even sides, so an odd one gains a copy of its last row or column.
    """

    def __init__(self, path: Path, rate: Fraction, pixel_aspect: Fraction = Fraction(1)) -> None:
        self._container = av.open(str(path.resolve()), 'w', options={'movflags': '+faststart'})
        options = {'crf': '20', 'preset': 'veryfast'}
        self._stream = self._container.add_stream('libx264', rate, options)
        self._tick = Fraction(1, rate.numerator * -(-_TICKS // rate.numerator))
        codec = self._stream.codec_context
        codec.pix_fmt, codec.time_base = 'yuv420p', self._tick
        codec.sample_aspect_ratio = pixel_aspect
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = _LIMITED_RANGE
        codec.max_b_frames = 0  # So that frames are stored in order, each with its true duration.
        self._duration = round(1 / rate / self._tick)
        self._last = -1

    def write(self, image: np.ndarray, time: Fraction) -> None:
        """Add the frame that appears ``time`` seconds after the start."""
        height, width = image.shape[:2]
        image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._last < 0:
            self._stream.height, self._stream.width = image.shape[:2]
        frame = av.VideoFrame.from_numpy_buffer(np.asarray(image, np.uint8), 'bgr24')
        frame = frame.reformat(format='yuv420p', dst_colorspace='ITU709', dst_color_range='MPEG')
        self._last = max(round(time / self._tick), self._last + 1)
        frame.pts, frame.time_base = self._last, self._tick
        self._encode(frame)

    def close(self) -> None:
        """Write what the encoder still holds, and the index."""
        with self._container:
            if self._last >= 0:
                self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._duration  # It counts only for the last frame.
            self._container.mux(packet)
