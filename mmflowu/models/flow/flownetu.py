"""FlowNetU (Kang, Roh and Chung, 2021): FlowNetS that also predicts its flow's variance.

Level k has stride 2**k. Parameters have the names of MMTracking's ``FlowNetSimple``, and the
variance channels always come last, so its weights are a leading slice of these.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from torch import Tensor, nn

from mmflowu.errors import InputError
from mmflowu.models.flow.base import FlowEstimator, check_pair
from mmflowu.models.flow.losses import endpoint_error, gaussian_nll, masked_mean, pool_target
from mmflowu.registry import MODELS
from mmflowu.structures import FlowField

# Level: (channels, kernel sizes). The first convolution of a level halves the size.
_ENCODER = {
    1: (64, (7,)),
    2: (128, (5,)),
    3: (256, (5, 3)),
    4: (512, (3, 3)),
    5: (512, (3, 3)),
    6: (1024, (3, 3)),
}
_DECODER = {5: 512, 4: 256, 3: 128, 2: 64}
_OUTPUT_STRIDE = 4
_LEAKY = dict(type='LeakyReLU', negative_slope=0.1)
_RGB_MEAN = (0.411, 0.432, 0.450)

# Every level predicts flow in units of this many input pixels.
_UNIT = 20.0
# The standard deviation stays between 0.01 and 400 input pixels, which keeps the loss finite. A raw
# output of 0 means 2 pixels: the heads have no bias with which to learn a typical value.
_MIN_LOG_VAR, _BASE_LOG_VAR, _MAX_LOG_VAR = (2 * math.log(std / _UNIT) for std in (0.01, 2, 400))


@MODELS.register_module()
class FlowNetU(FlowEstimator):
    """An encoder-decoder that refines flow and variance from coarse to fine.

    Args:
        variance: Predict a variance for x and for y, and train on the Gaussian likelihood.
            Without it, this is FlowNetS, trained on the endpoint error.
        width: Multiplies the number of channels.
        downscale: Shrink the frames by this factor first. It does not affect the weights' shapes.
        pad_to: Before that, pad them to a multiple of this with the mean colour.
        level_weights: The loss weights of the five levels, from fine to coarse.
        beta: Above 0, keeps pixels of high variance from dropping out of the likelihood's gradient,
            which matters in short training. 0 is the paper's loss.
        init_cfg: MMEngine's initialisation config.
    """

    rgb_mean: Tensor

    def __init__(
        self,
        variance: bool = True,
        width: float = 1.0,
        downscale: int = 1,
        pad_to: int = 1,
        level_weights: Sequence[float] = (4, 2, 1, 1, 1),
        beta: float = 0.0,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if width <= 0:
            raise InputError(f'FlowNetU: width must be above 0, not {width}')
        for name, value in {'downscale': downscale, 'pad_to': pad_to}.items():
            if not isinstance(value, int) or value < 1:
                raise InputError(f'FlowNetU: {name} must be a whole number from 1, not {value}')
        if len(level_weights) != len(_DECODER) + 1:
            raise InputError(f'FlowNetU: level_weights needs 5 values, not {len(level_weights)}')
        self.has_covariance = variance
        self.downscale = downscale
        self.pad_to = pad_to
        self.beta = beta
        self.level_weights = [weight / sum(level_weights) for weight in level_weights]
        self.register_buffer('rgb_mean', torch.tensor(_RGB_MEAN).view(3, 1, 1), persistent=False)

        channels, skip_channels = 6, {}
        for level, (full, kernels) in _ENCODER.items():
            skip_channels[level] = math.ceil(full * width)
            block = nn.Sequential()
            for kernel, stride in zip(kernels, (2, 1), strict=False):
                block.append(_conv(channels, skip_channels[level], kernel, stride))
                channels = skip_channels[level]
            self.add_module(f'conv{level}', block)

        outputs = 4 if variance else 2
        for level, full in _DECODER.items():
            upsampled = math.ceil(full * width)
            self.add_module(f'predict_flow{level + 1}', _head(channels, outputs))
            self.add_module(f'deconv{level}', _deconv(channels, upsampled, _LEAKY))
            self.add_module(f'upsample_flow{level}', _deconv(outputs, outputs, None))
            channels = skip_channels[level] + upsampled + outputs
        self.predict_flow = _head(channels, outputs)

    def forward(self, key: Tensor, ref: Tensor) -> FlowField:
        return self._field(self._levels(key, ref)[0])

    def loss(self, key: Tensor, ref: Tensor, target: Tensor) -> dict[str, Tensor]:
        """Return the multiscale loss, and the finest level's endpoint error in pixels to log.

        ``target`` is the ``(N, 2, H, W)`` true flow in pixels, NaN where it is unknown.
        """
        return self.supervise(key, ref, target)[1]

    def supervise(
        self, key: Tensor, ref: Tensor, target: Tensor
    ) -> tuple[FlowField, dict[str, Tensor]]:
        """Return the results of ``forward`` and of :meth:`loss`, from one pass."""
        outputs = self._levels(key, ref)
        unit = _UNIT * self.downscale
        target = target / unit
        losses, errors = [], []
        for index, output in enumerate(outputs):
            flow, log_var = _split(output)
            pooled, known = pool_target(target, _OUTPUT_STRIDE * self.downscale * 2**index)
            error = endpoint_error(flow, pooled)
            loss = error if log_var is None else gaussian_nll(flow, log_var, pooled, self.beta)
            losses.append(self.level_weights[index] * masked_mean(loss, known))
            errors.append(masked_mean(error.detach(), known))
        log = {'loss_flow': torch.stack(losses).sum(), 'epe': errors[0] * unit}
        return self._field(outputs[0]), log

    def adopt(self, flownets: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Widen FlowNetS's weights with zeros, so that they give the same flow in this network."""
        shapes = {name: value.shape for name, value in self.state_dict().items()}
        weights = dict(flownets)
        for name in weights.keys() & shapes.keys():
            sides = zip(shapes[name], weights[name].shape, strict=False)
            extra = [own - given for own, given in sides]
            if self.has_covariance and set(extra) <= {0, 2}:
                weights[name] = F.pad(weights[name], [n for e in reversed(extra) for n in (0, e)])
        return weights

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        own = {k.removeprefix(prefix): v for k, v in state_dict.items() if k.startswith(prefix)}
        state_dict.update({prefix + name: value for name, value in self.adopt(own).items()})
        super()._load_from_state_dict(state_dict, prefix, *args)

    def _field(self, output: Tensor) -> FlowField:
        flow, log_var = _split(output)
        to_cells = _UNIT / _OUTPUT_STRIDE
        cov = None
        if log_var is not None:
            cov = torch.diag_embed((log_var.exp() * to_cells**2).movedim(1, -1), dim1=1, dim2=2)
        stride = _OUTPUT_STRIDE * self.downscale
        return FlowField(flow * to_cells, cov, (stride, stride))

    def _levels(self, key: Tensor, ref: Tensor) -> list[Tensor]:
        """Return the raw predictions of levels 2 to 6."""
        check_pair(key, ref)
        x = torch.cat([self._normalise(key), self._normalise(ref)], dim=1)
        skips = {}
        for level in _ENCODER:
            x = skips[level] = self.get_submodule(f'conv{level}')(x)

        outputs = []
        for level in _DECODER:
            outputs.append(self.get_submodule(f'predict_flow{level + 1}')(x))
            height, width = skips[level].shape[-2:]
            features = self.get_submodule(f'deconv{level}')(x)
            estimate = self.get_submodule(f'upsample_flow{level}')(outputs[-1])
            parts = (skips[level], features, estimate)
            x = torch.cat([part[..., :height, :width] for part in parts], dim=1)
        return [self.predict_flow(x), *reversed(outputs)]

    def _normalise(self, frames: Tensor) -> Tensor:
        frames = frames.to(torch.float32, memory_format=torch.channels_last)
        frames = frames - 255 * self.rgb_mean.flip(0)
        if any(below_and_right := [-side % self.pad_to for side in frames.shape[-2:]]):
            frames = F.pad(frames, (0, below_and_right[1], 0, below_and_right[0]))
        if self.downscale > 1:
            frames = F.avg_pool2d(frames, self.downscale, ceil_mode=True)
        return frames.flip(1) / 255


def _split(output: Tensor) -> tuple[Tensor, Tensor | None]:
    """Split a raw prediction into float32 flow and bounded log-variance."""
    output = output.float()
    if output.shape[1] == 2:
        return output, None
    # Soft bounds, so that a variance which reaches one still has a gradient to come back on.
    log_var = _MAX_LOG_VAR - F.softplus(_MAX_LOG_VAR - _BASE_LOG_VAR - output[:, 2:])
    return output[:, :2], _MIN_LOG_VAR + F.softplus(log_var - _MIN_LOG_VAR)


def _conv(inputs: int, outputs: int, kernel: int, stride: int) -> ConvModule:
    layer = ConvModule(inputs, outputs, kernel, stride, padding=kernel // 2, act_cfg=_LEAKY)
    return _initialised(layer, std=math.sqrt(0.5 / (inputs * kernel**2)))


def _deconv(inputs: int, outputs: int, act_cfg: dict | None) -> ConvModule:
    layer = ConvModule(
        inputs, outputs, 4, 2, padding=1, bias=False, conv_cfg=dict(type='deconv'), act_cfg=act_cfg
    )
    return _initialised(layer, std=math.sqrt(0.25 / (inputs * 4)))


def _head(inputs: int, outputs: int) -> ConvModule:
    layer = ConvModule(inputs, outputs, 3, padding=1, bias=False, act_cfg=None)
    return _initialised(layer, std=0.1 / math.sqrt(inputs * 9))


def _initialised(layer: ConvModule, std: float) -> ConvModule:
    """Replace mmcv's fan-out initialisation, which starts the heads at flows of many pixels."""
    nn.init.normal_(layer.conv.weight, std=std)
    layer.is_init = True  # Or MMEngine's `init_weights` would put mmcv's back.
    return layer
