"""File access whose failures name the file, and writes that are whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mmflowu.errors import InputError


def read_bytes(path: str | Path) -> bytes:
    """Return a file's content."""
    try:
        with open(path, 'rb') as file:  # noqa: PTH123 - a Path for each of a million files is slow
            return file.read()
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}') from error


def read_rows(path: str | Path) -> list[tuple[str, list[str]]]:
    """Return the lines of a UTF-8 file that are not blank, as ('path:line', words)."""
    try:
        lines = read_bytes(path).decode('utf-8-sig').splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text; save it as UTF-8') from error
    return [(f'{path}:{n}', line.split()) for n, line in enumerate(lines, 1) if line.strip()]


def require_folder(path: Path, content: str) -> Path:
    """Return ``path``, if the folder exists. ``content`` says what belongs there."""
    if not path.is_dir():
        raise InputError(f'The folder {path} does not exist; it should hold {content}')
    return path


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only when it is complete and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f'.{path.name}.partial')
    try:
        with partial.open('wb') as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def walk_files(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder from ``root`` down with its files' names, all sorted.

    Links are followed, as data sets are often pieced together with them. Hidden names are left out.
    """

    def fail(error: OSError) -> None:
        raise InputError(f'Cannot list {error.filename}: {error.strerror}') from error

    for folder, children, files in os.walk(root, onerror=fail, followlinks=True):
        children[:] = sorted(name for name in children if not name.startswith('.'))
        yield Path(folder), sorted(name for name in files if not name.startswith('.'))
