"""File access whose failures name the file, and writes that are whole or absent."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from mmflowu.errors import InputError


def read_bytes(path: str | Path) -> bytes:
    """Return a file's content."""
    try:
        with open(path, 'rb', buffering=0) as file:  # noqa: PTH123 - a Path each is slow
            return file.read()
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}') from error


def read_text(path: str | Path) -> str:
    """Return a UTF-8 file's text, without a byte-order mark."""
    try:
        return read_bytes(path).decode('utf-8-sig')
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text; save it as UTF-8') from error


def parse_json(text: str, place: object) -> Any:
    """Parse JSON, which came from ``place``."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f'{place} is not valid JSON: {error}') from error


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Blame a missing or misshapen value on ``place``."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f'{place}: {error} is missing') from error
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f'{place}: {error}') from error


def read_rows(path: str | Path) -> list[tuple[str, list[str]]]:
    """Return the lines of a UTF-8 file that are not blank, as ('path:line', words)."""
    lines = read_text(path).splitlines()
    return [(f'{path}:{n}', line.split()) for n, line in enumerate(lines, 1) if line.strip()]


def require_folder(path: Path, content: str) -> Path:
    """Return ``path``, if the folder exists. ``content`` says what belongs there."""
    if not path.is_dir():
        raise InputError(f'The folder {path} does not exist; it should hold {content}')
    return path


def check_results_folder(folder: Path, has_results: bool, overwrite: bool) -> None:
    """Refuse a folder in which results would replace earlier ones unasked."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f'{folder} is a file, not a folder')
    if has_results and not overwrite:
        raise InputError(f'{folder} holds earlier results. Choose another, or add --overwrite')


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Blame a failure of the file system on ``place``."""
    try:
        yield
    except OSError as error:
        raise InputError(f'Cannot write to {place}: {error.strerror}') from error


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


def numbered_files(folder: Path, files: list[str], suffixes: tuple[str, ...]) -> dict[int, str]:
    """Return those of a folder's files that are named by a frame's number, in its order."""
    frames: dict[int, str] = {}
    for file in files:
        stem, _, suffix = file.rpartition('.')
        if stem.isdecimal() and suffix.lower() in suffixes:
            if int(stem) in frames:
                raise InputError(f'{folder} has a frame twice: {frames[int(stem)]} and {file}')
            frames[int(stem)] = file
    return dict(sorted(frames.items()))
