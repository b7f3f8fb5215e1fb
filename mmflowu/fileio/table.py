"""Text files with a row of numbers on each line."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmflowu.errors import InputError


class Table:
    """The rows of a UTF-8 file, without its blank lines.

    Args:
        path: The file.
        layout: The names of the columns that a row must start with.
        delimiter: None is any white space.
        exact: Whether a row may have no more columns than that.
    """

    def __init__(self, path: Path, layout: str, delimiter: str | None, exact: bool) -> None:
        self.path = path
        width = len(layout.split())
        expected = f'expected the numbers {layout!r}, separated by {delimiter or " "!r}'
        try:
            with warnings.catch_warnings(), path.open(encoding='utf-8-sig') as file:
                warnings.simplefilter('ignore')  # NumPy's, that the file is empty.
                lines = filter(str.strip, file)
                rows = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
        except OSError as error:
            raise InputError(f'Cannot read {path}: {error.strerror}') from error
        except UnicodeDecodeError as error:
            raise InputError(f'{path} is not UTF-8 text; save it as UTF-8') from error
        except ValueError as error:
            place = self.place(self._first_odd_row(delimiter))
            raise InputError(f'{place}: {expected}') from error
        self.rows = rows if len(rows) else np.empty((0, width))
        if self.rows.shape[1] < width or (exact and self.rows.shape[1] > width):
            raise InputError(f'{self.place(0)}: {expected}')
        self.refuse(~np.isfinite(self.rows).all(1), 'a number is not finite')

    def integers(self, column: int) -> np.ndarray:
        """Return a column of ids, which may be written as floats."""
        values = self.rows[:, column]
        odd = (values != np.rint(values)) | (np.abs(values) > 2**53)
        self.refuse(odd, f'column {column + 1} must be a whole number')
        return values.astype(int)

    def refuse(self, rows: np.ndarray | np.bool_, reason: str) -> None:
        """Raise an error about the first row in a mask, if there is one."""
        if rows.any():
            raise InputError(f'{self.place(int(rows.argmax()))}: {reason}')

    def place(self, row: int) -> str:
        """Return 'path:line'."""
        return f'{self.path}:{next(n for i, (n, _) in enumerate(self._lines()) if i == row)}'

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self.path.open(encoding='utf-8-sig', errors='replace') as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())

    def _first_odd_row(self, delimiter: str | None) -> int:
        widths = set()
        for row, (_, line) in enumerate(self._lines()):
            try:
                widths.add(len([float(word) for word in line.split(delimiter)]))
            except ValueError:
                return row
            if len(widths) > 1:
                return row
        return 0
