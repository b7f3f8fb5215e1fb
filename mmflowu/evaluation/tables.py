"""Scores as Markdown tables. A run is the result of ``Scores.to_dict``, under its name."""

import re
from collections.abc import Mapping
from typing import Any

from mmflowu.evaluation.motion import MOTION_RANGES
from mmflowu.evaluation.scoring import COUNT_THRESHOLD

_MARKUP = re.compile(r'[\\|<*`\[&]|\b_')
Runs = Mapping[str, Mapping[str, Any]]


def summary_tables(runs: Runs) -> str:
    """Lay runs side by side, as in Tables 3 and 4 of the FlowNetU paper."""
    keys = {'all': 'mAP'} | {motion: f'mAP_{motion}' for motion in MOTION_RANGES}
    accuracy = [[row, *(_percent(run[key]) for run in runs.values())] for row, key in keys.items()]
    counts = [[key, *(f'{run[key]:,}' for run in runs.values())] for key in ('TP', 'FP')]
    return '\n\n'.join(
        [
            markdown_table([['mAP (%)', *runs], *accuracy]),
            markdown_table([[f'Score >= {COUNT_THRESHOLD}', *runs], *counts]),
        ]
    )


def class_table(runs: Runs) -> str:
    """List each class's AP over all motions."""
    names = dict.fromkeys(name for run in runs.values() for name in run['AP'])
    rows = [[name, *(_percent(run['AP'].get(name)) for run in runs.values())] for name in names]
    return markdown_table([['AP (%)', *runs], *rows])


def _percent(fraction: float | None) -> str:
    return '-' if fraction is None else f'{100 * fraction:.2f}'


def markdown_table(rows: list[list[str]]) -> str:
    """Align rows, the first of which is the header. Markup in a cell stays plain text."""
    rows = [[_MARKUP.sub(r'\\\g<0>', ' '.join(cell.split())) for cell in row] for row in rows]
    first, *widths = (max(4, *map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ['-' * first, *('-' * (width - 1) + ':' for width in widths)])
    lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
    return '\n'.join(f'| {" | ".join(line)} |' for line in lines)
