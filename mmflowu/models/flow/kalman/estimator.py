"""The filter. Level l has cells of 2**l pixels; flow and covariance are in cells of their level."""

import torch
from torch import Tensor

from mmflowu.errors import InputError
from mmflowu.models.flow.base import FlowEstimator, check_pair
from mmflowu.models.flow.kalman import model_error, smoothness
from mmflowu.models.flow.kalman.measurement import Level, texture
from mmflowu.ops import matrices, warp
from mmflowu.ops.filters import blur, enlarge, halve, median, pad_to_even
from mmflowu.registry import MODELS
from mmflowu.structures import FlowField

_COARSEST_SIDE = 10
_FIRST_VAR = 4.0
_PROCESS_VAR = 0.4  # From one level to the next.
_TEMPORAL_VAR, _TEMPORAL_DOUBT = 0.05, 15.0  # From one pair of frames to the next.
_REMEASURE = 10.0  # The last updates see one scene again, so each must doubt its prior.
_SEARCH_FROM_LEVEL, _SEARCH_RADIUS = 3, 2
# How many cells away a cell looks for a better flow, by its size over the output's, and to pool.
_ADOPT = {1: (12, 4), 2: (16, 6, 2)}
_SHARE, _SHARE_FIRST, _SHARE_BETWEEN = (4, 2, 1), (12, 4), (6, 3, 1)
_MATCH_COST = 0.3  # The weight of the match's cost beside the last residual.


@MODELS.register_module()
class KalmanFlow(FlowEstimator):
    """Flow and its full covariance with no training, after Wang and Micheli.

    From the top of a Gaussian pyramid down, each level predicts the flow from the level above and
    corrects it with an iterated Kalman update in information form. ``stride=1, smoothness=False,
    estimate_noise=False`` is their plain method.

    Args:
        stride: Of the output: 1, 2, 4 or 8. The images are measured at half of it.
        iterations: Of each update.
        smoothness: In the prediction, let a cell take its neighbours' flow and pool their evidence.
        estimate_noise: Take the measurement noise from the images, and widen the final covariance
            where they contradict the model.
    """

    has_covariance = True

    def __init__(
        self,
        stride: int = 2,
        iterations: int = 2,
        smoothness: bool = True,
        estimate_noise: bool = True,
    ) -> None:
        super().__init__()
        if stride not in (1, 2, 4, 8):
            raise InputError(f'KalmanFlow: stride must be 1, 2, 4 or 8, not {stride}')
        if iterations < 1:
            raise InputError(f'KalmanFlow: iterations must be 1 or more, not {iterations}')
        self.stride = stride
        self.iterations = iterations
        self.smoothness = smoothness
        self.estimate_noise = estimate_noise

    def forward(self, key: Tensor, ref: Tensor) -> FlowField:
        return self.follow(key, ref, None)

    def follow(self, key: Tensor, ref: Tensor, previous: FlowField | None) -> FlowField:
        check_pair(key, ref)
        with torch.inference_mode(), torch.autocast(key.device.type, enabled=False):
            flow, cov = self._filter(torch.cat([key, ref]), previous and _advance(previous))
        # Copies made out here are ordinary tensors, which a detector in training may use.
        return FlowField(flow.clone(), matrices.unpack(cov), (self.stride, self.stride))

    def _filter(self, frames: Tensor, expected: FlowField | None) -> tuple[Tensor, Tensor]:
        """Run on key frames followed by their references. Return the flow and its covariance."""
        count, finest = len(frames) // 2, self.stride.bit_length() - 1
        greys = _pyramid(frames, finest + 1)
        top = len(greys) - 3
        colours = {finest: frames[..., :: self.stride, :: self.stride].float()}
        for index in range(finest, top):
            colours[index + 1] = halve(colours[index])

        # The coarse levels are cheap, so they estimate the backward flow too, as a check.
        flow = greys[top].new_zeros(2 * count, 2, *greys[top].shape[-2:])
        cov = matrices.plus_identity(flow.new_zeros(2 * count, 3, *flow.shape[-2:]), _FIRST_VAR)
        for index in range(top, finest, -1):
            level = self._level(greys, index, both_ways=True)
            if self.smoothness:
                flow, cost = self._match(level, index, flow, expected)
            disagreement = _disagreement(flow)
            if self.smoothness:
                flow = smoothness.share(flow, cov, cost, colours[index], _SHARE, disagreement)
            flow, cov = self._update(level, flow, cov, self.iterations)
            if self.smoothness:
                flow = median(flow, 2)
            kept = count if index == finest + 1 else 2 * count
            flow, cov = _predict(flow[:kept], cov[:kept], greys[index - 1].shape[-2:])

        level, key_colours = self._level(greys, finest, both_ways=False), colours[finest][:count]
        matched = flow
        if self.smoothness:
            matched, cost = self._match(level, finest, flow, expected)
            flow = smoothness.share(matched, cov, cost, key_colours, _SHARE_FIRST)
        if finest > 0:
            flow, cov = self._update(level, flow, cov, 1)
            greys[finest - 1] = pad_to_even(greys[finest - 1])
            level = self._level(greys, finest - 1, both_ways=False)

        # With a smoothness model, the last update's iterations alternate with pooling.
        rounds, steps = (self.iterations, 1) if self.smoothness else (1, self.iterations)
        doubt = _REMEASURE if self.smoothness or finest > 0 else 1
        for remaining in reversed(range(rounds)):
            flow, cov = self._update(level, flow, doubt * cov, steps)
            measured, residual = flow, level.residual(flow)
            if self.smoothness:
                misfit = blur(residual, (1, 1, 2)).add_(cost, alpha=_MATCH_COST)
                distances = _SHARE_BETWEEN if remaining else _SHARE
                flow = smoothness.share(flow, cov, misfit, key_colours, distances)
        if self.estimate_noise:
            cov = model_error.widen(cov, residual, flow, measured, matched, disagreement[:count])
        return (flow, cov) if expected is None else _fuse(flow, cov, expected)

    def _match(
        self, level: Level, index: int, flow: Tensor, expected: FlowField | None
    ) -> tuple[Tensor, Tensor]:
        """Replace each cell's flow by the best of some others, and return that one's cost too."""
        if index >= _SEARCH_FROM_LEVEL:
            flow = smoothness.search(level, flow, _SEARCH_RADIUS)
        guess = None
        if expected is not None:
            forward = expected.resample(level.size, (2**index, 2**index)).flow
            guess = torch.cat([forward, -forward])[: len(flow)]
        return smoothness.adopt(level, flow, _ADOPT.get(2**index // self.stride, (4, 2)), guess)

    def _level(self, greys: list[Tensor], index: int, both_ways: bool) -> Level:
        images = texture(greys[index], greys[index + 2]) if self.estimate_noise else greys[index]
        key, ref = (images, _swapped(images)) if both_ways else images.chunk(2)
        return Level(key, ref, self.estimate_noise, narrow=self.smoothness)

    def _update(
        self, level: Level, flow: Tensor, cov: Tensor, iterations: int
    ) -> tuple[Tensor, Tensor]:
        """The iterated update: the prior stays, and the images are linearised afresh each time."""
        information = matrices.plus_identity(matrices.invert(cov), 1 / model_error.MAX_VAR)
        prior = matrices.information_form(information, flow)
        for _ in range(iterations):
            flow, cov = matrices.moments(level.evidence(flow).add_(prior))
            flow = median(flow) if self.smoothness else flow
        return flow, cov


def _pyramid(frames: Tensor, least_top: int) -> list[Tensor]:
    """Return the grey levels, and two more above the top one, which :func:`texture` needs."""
    blue, green, red = frames.split(1, dim=1)
    greys = [(0.114 * blue).float().add_(green, alpha=0.587).add_(red, alpha=0.299)]
    while len(greys) <= least_top or min(greys[-1].shape[-2:]) >= 2 * _COARSEST_SIDE:
        greys.append(halve(greys[-1]))
    for _ in range(2):
        greys.append(halve(greys[-1]))
    return greys


def _predict(flow: Tensor, cov: Tensor, size: torch.Size) -> tuple[Tensor, Tensor]:
    """The state transition to the next finer level."""
    return enlarge(2 * flow, size), enlarge(matrices.plus_identity(4 * cov, _PROCESS_VAR), size)


def _swapped(x: Tensor) -> Tensor:
    return x.roll(len(x) // 2, dims=0)


def _disagreement(flow: Tensor) -> Tensor:
    """Return the squared distance by which going there and back misses the start."""
    return matrices.squared_length(warp(_swapped(flow), flow)[0].add_(flow))


def _advance(field: FlowField) -> FlowField:
    """Carry each vector and its covariance to where its point has moved, at constant velocity."""
    flow = warp(field.flow, -field.flow)[0]
    if field.cov is None:
        return FlowField(flow, None, field.stride)
    return FlowField(
        flow, matrices.unpack(warp(matrices.pack(field.cov), -field.flow)[0]), field.stride
    )


def _fuse(flow: Tensor, cov: Tensor, expected: FlowField) -> tuple[Tensor, Tensor]:
    """Combine this pair's estimate with the one carried over from the last pair."""
    if expected.cov is None:
        return flow, cov
    # An expectation counts only where it was very sure. One that is far off, as after a cut,
    # discredits itself.
    carried = matrices.pack(expected.cov)
    surprise = matrices.squared_length(expected.flow - flow)
    change = _TEMPORAL_VAR + _TEMPORAL_DOUBT * matrices.trace(carried) + surprise / 2
    expected_cov = matrices.plus_identity(carried, change)
    return matrices.moments(
        matrices.information_form(matrices.invert(cov), flow)
        + matrices.information_form(matrices.invert(expected_cov), expected.flow)
    )
