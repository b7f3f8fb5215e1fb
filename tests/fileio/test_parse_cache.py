import os
import time
from pathlib import Path

import pytest

from mmflowu.fileio.parse_cache import parse_all


@pytest.fixture
def parse():
    def parser(path):
        parser.calls += 1
        return Path(path).read_text()

    parser.calls = 0
    return parser


def test_files_are_parsed_once_until_one_changes(tmp_path, parse):
    paths = [str(tmp_path / str(index)) for index in range(2001)]
    for path in paths:
        Path(path).write_text('a')
    time.sleep(2.1)
    assert parse_all(paths, parse) == parse_all(paths, parse) == ['a'] * 2001
    assert parse.calls == 2001

    before = Path(paths[7]).stat()
    for content in 'bc':  # The same size, the old modification time, and twice in quick succession.
        Path(paths[7]).write_text(content)
        os.utime(paths[7], ns=(before.st_atime_ns, before.st_mtime_ns))
        assert parse_all(paths, parse)[7] == content
