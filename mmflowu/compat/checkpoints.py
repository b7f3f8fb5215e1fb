"""Routes MMEngine's checkpoint loading, ``init_cfg`` included, through mmflowu's reader."""

import hashlib
import sys
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlparse

import mmengine.runner.checkpoint as upstream
import torch

from mmflowu.errors import InputError
from mmflowu.fileio.checkpoint import read_checkpoint


def use_safe_checkpoint_loader() -> None:
    """Replace MMEngine's loaders of files and of URLs, ``torchvision://`` and the like too."""
    upstream.CheckpointLoader.register_scheme('', read_checkpoint, force=True)
    upstream.load_url = _read_url


def load_checkpoint(source: str | Path, map_location: Any = 'cpu') -> dict[str, Any]:
    """Read a checkpoint from a path, or from any address that MMEngine knows."""
    use_safe_checkpoint_loader()
    if '://' not in str(source):
        return read_checkpoint(source, map_location)
    if str(source).startswith(('http://', 'https://')):
        return _read_url(str(source), map_location)
    return upstream.CheckpointLoader.load_checkpoint(str(source), map_location)


def _read_url(url: str, map_location: Any = None, **_: object) -> dict[str, Any]:
    # torch's own cache, where users put files by hand, goes by the file's name alone. That is safe
    # only for names that end in a hash, as those of the model zoos do.
    name = PurePosixPath(urlparse(url).path).name
    if not torch.hub.HASH_REGEX.search(name):
        name = f'{hashlib.sha256(url.encode()).hexdigest()[:16]}-{name}'
    path = Path(torch.hub.get_dir(), 'checkpoints', name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        address, checksum = url.partition('#sha256=')[::2]
        try:
            torch.hub.download_url_to_file(
                address, str(path), checksum or None, sys.stderr.isatty()
            )
        except (OSError, HTTPException, RuntimeError) as error:  # The last is a wrong checksum.
            raise InputError(f'Cannot download {address} ({error}); save it as {path}') from error
    return read_checkpoint(path, map_location)
