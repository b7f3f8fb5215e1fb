"""Remembers what many small files parse to, for as long as none of them changes."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from mmflowu.fileio.files import atomic_write

_FEW = 2000
# File systems keep coarse times, so a file this new could change again without showing it.
_SETTLED_NS = 2 * 10**9


def parse_all(paths: Sequence[str], parse: Callable[[str], Any]) -> list:
    """Return ``parse`` of each file. Its results must be JSON, where a tuple becomes a list.

    An entry is valid for one list of files, their sizes and times, and the parser's source code.
    Of several processes that ask at once, one parses and the others wait for it.
    """
    if len(paths) > _FEW:
        with suppress(OSError):  # A missing file is the parser's to report, and the cache optional.
            return _through_cache(paths, parse)
    return [parse(path) for path in paths]


def _through_cache(paths: Sequence[str], parse: Callable[[str], Any]) -> list:
    folder = Path(os.environ.get('MMFLOWU_CACHE') or user_cache_path('mmflowu'))
    name = hashlib.sha256(os.fsencode('\0'.join([str(Path.cwd()), *paths]))).hexdigest()[:32]
    state, newest = hashlib.sha256(Path(parse.__code__.co_filename).read_bytes()), 0
    for status in map(os.stat, paths):
        state.update(
            b'%d %d %d %d,'
            % (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        )
        newest = max(newest, status.st_ctime_ns)
    is_settled = time.time_ns() - newest > _SETTLED_NS

    entry = folder / f'{name}-{state.hexdigest()[:32]}.json'
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f'{name}.lock'):
        if not entry.exists():
            parsed = [parse(path) for path in paths]
            if is_settled:
                for outdated in folder.glob(f'{name}-*.json'):
                    outdated.unlink()
                with atomic_write(entry) as file:
                    file.write(json.dumps(parsed).encode())
            return parsed
    return json.loads(entry.read_bytes())
