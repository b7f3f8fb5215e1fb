"""Checkpoints as data: reading one builds tensors and containers, and calls nothing else.

torch's own ``weights_only`` mode refuses MMEngine's checkpoints, whose log history is a pickled
object, and has had holes in older releases. So this unpickler takes names from a fixed table.
"""

import codecs
import collections
import pickle
import types
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from mmflowu.errors import InputError
from mmflowu.fileio.files import atomic_write

FORMAT_VERSION = 1


class _Discarded:
    """Takes the place of logging objects, which nothing reads back."""

    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _plain_dtype(name: str, *_: object) -> np.dtype:
    dtype = np.dtype(name, copy=True)
    if dtype.kind not in 'biufcSU':
        raise pickle.UnpicklingError(f'it holds a NumPy array of type {dtype}')
    return dtype


def _empty_array(*_: object) -> np.ndarray:
    return np.empty(0)


def _scalar(dtype: np.dtype, content: bytes) -> object:
    return np.frombuffer(content, dtype)[0].item()


_ALLOWED: dict[str, Any] = {
    'builtins.bytes': bytes,
    'builtins.set': set,
    'builtins.getattr': _Discarded,  # The log history names its statistics with it.
    '_codecs.encode': lambda text, _: codecs.encode(text, 'latin1'),
    'collections.Counter': collections.Counter,
    'collections.OrderedDict': collections.OrderedDict,
    'mmengine.config.config.ConfigDict': collections.OrderedDict,
    'mmengine.logging.history_buffer.HistoryBuffer': _Discarded,
    'mmengine.logging.message_hub.MessageHub': _Discarded,
    'numpy.dtype': _plain_dtype,
    'numpy.ndarray': _Discarded,
    'numpy._core.multiarray._reconstruct': _empty_array,
    'numpy._core.multiarray.scalar': _scalar,
    'torch.Size': torch.Size,
    # Wrapped, because a pickle can set attributes on whatever it is handed.
    'torch._utils._rebuild_parameter': lambda data, *_: data,
    'torch._utils._rebuild_tensor': lambda *args: torch._utils._rebuild_tensor(*args[:4]),
    'torch._utils._rebuild_tensor_v2': lambda *args: torch._utils._rebuild_tensor(*args[:4]),
}
_OLD_MODULES = {'__builtin__': 'builtins', 'numpy.core.multiarray': 'numpy._core.multiarray'}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        path = f'{_OLD_MODULES.get(module, module)}.{name}'
        if path not in _ALLOWED:
            raise pickle.UnpicklingError(
                f'it would run {path}, and a checkpoint may only hold data'
            )
        return _ALLOWED[path]


_RESTRICTED_PICKLE = types.SimpleNamespace(
    __name__='restricted_pickle',
    Unpickler=_Unpickler,
    load=lambda file, **options: _Unpickler(file, **options).load(),
)


def read_checkpoint(path: str | Path, map_location: Any = 'cpu') -> dict[str, Any]:
    """Read a checkpoint of mmflowu, OpenMMLab, torchvision or timm, without its log history."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f'The checkpoint {path} does not exist')
    try:
        if path.suffix == '.safetensors':
            return safetensors.torch.load_file(path)
        if _is_torchscript(path):
            raise pickle.UnpicklingError('it is a TorchScript program')
        checkpoint = torch.load(
            path, map_location or 'cpu', pickle_module=_RESTRICTED_PICKLE, weights_only=False
        )
    except Exception as error:  # A damaged pickle can raise almost anything.
        raise InputError(f'Cannot load the checkpoint {path}: {error}') from error
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get('meta', {}), dict):
        raise InputError(f'Cannot load the checkpoint {path}: it is not a dictionary of weights')

    meta = checkpoint.get('meta', {})
    if meta.get('mmflowu', {}).get('format', FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f'The checkpoint {path} comes from a newer mmflowu; please upgrade')
    meta.pop('config', None)  # MMEngine would execute this text when it resumes.
    if isinstance(checkpoint.get('message_hub'), dict):
        checkpoint['message_hub']['log_scalars'] = {}
    return checkpoint


def write_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    """Write a checkpoint so that a kill or a full disk leaves no part of one."""
    with atomic_write(path) as file:
        torch.save(checkpoint, file)


def _is_torchscript(path: Path) -> bool:
    """torch.load would hand such a file to the JIT, past the unpickler."""
    with path.open('rb') as file:
        if file.read(2) != b'PK':
            return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith('constants.pkl') for name in archive.namelist())
