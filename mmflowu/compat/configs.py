"""Finds files that other OpenMMLab packages ship, by names such as ``mmdet::detr/...``."""

from importlib.util import find_spec
from pathlib import Path

import mmengine.config.config as upstream
from mmengine.config import Config

from mmflowu.errors import InputError


def allow_package_configs() -> None:
    """Let ``_base_`` name such files. MMEngine's way needs the defunct ``pkg_resources``."""
    upstream.is_installed = lambda package: find_spec(package) is not None
    upstream.get_installed_path = _folder_of


def locate(name: str | Path, kind: str) -> Path:
    """Return the file at a path, or that of ``package::path`` among its 'configs' or 'tools'."""
    package, _, inner = str(name).rpartition('::')
    file = Path(_folder_of(package), '.mim', kind, inner) if package else Path(name)
    if not file.is_file():
        raise InputError(f'The {kind.removesuffix("s")} {name} does not exist')
    return file


def read_config(name: str | Path) -> Config:
    """Read a config that :func:`locate` finds. Any failure names it."""
    allow_package_configs()
    file = locate(name, 'configs')
    try:
        return Config.fromfile(file)
    except Exception as error:  # A config is code, and can raise anything.
        raise InputError(f'Cannot read the config {name}: {error}') from error


def _folder_of(package: str) -> str:
    spec = find_spec(package) if package.isidentifier() else None
    if spec is None or spec.origin is None:
        raise InputError(f'The package {package} is not installed')
    return str(Path(spec.origin).parent)
