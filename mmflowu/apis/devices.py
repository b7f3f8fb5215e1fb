"""Where inference runs."""

import torch
from mmengine.device import get_device

from mmflowu.errors import InputError


def choose_device(name: str | None) -> torch.device:
    """Return the named device, if it works. By default it is a GPU, if there is one."""
    try:
        return torch.empty(0, device=name or get_device()).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f'Cannot use the device {name!r}: {error}') from error
