"""Reads configs, also those that name another package's, as ``mmdet::detr/...`` does.

MMEngine finds such a package through ``pkg_resources``, which current setuptools lacks.
"""

from importlib.util import find_spec
from pathlib import Path

import mmengine.config.config as upstream
from mmengine.config import Config

from mmflowu.errors import InputError


def read_config(path: str | Path) -> Config:
    """Read a config file, or one named as ``package::path``. Any failure names it."""
    upstream.is_installed = lambda package: find_spec(package) is not None
    upstream.get_installed_path = _folder_of
    package, _, inner = str(path).rpartition('::')
    file = Path(_folder_of(package), '.mim/configs', inner) if package else Path(path)
    if not file.is_file():
        raise InputError(f'The config {path} does not exist')
    try:
        return Config.fromfile(file)
    except Exception as error:  # A config is code, and can raise anything.
        raise InputError(f'Cannot read the config {path}: {error}') from error


def _folder_of(package: str) -> str:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f'The package {package} is not installed')
    return str(Path(spec.origin).parent)
