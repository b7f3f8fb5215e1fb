"""Opens annotations in any of the three formats."""

from pathlib import Path

from mmflowu.annotations import GroundTruth
from mmflowu.errors import InputError
from mmflowu.fileio.cocovid import read_cocovid
from mmflowu.fileio.ilsvrc import read_ilsvrc
from mmflowu.fileio.mot import find_sequences, read_mot


def read_ground_truth(path: Path) -> GroundTruth:
    """Read a CocoVID file, a MOTChallenge file or folder, or a folder of ILSVRC XML."""
    if not path.exists():
        raise InputError(f'The annotations {path} do not exist')
    if path.is_dir():
        sequences = find_sequences(path)
        return read_mot([s / 'gt/gt.txt' for s in sequences]) if sequences else read_ilsvrc(path)
    if path.suffix.lower() == '.json':
        return read_cocovid(path)
    if path.suffix.lower() == '.txt':
        return read_mot([path])
    raise InputError(f'{path}: annotations are a folder, a .json file or a gt.txt')
