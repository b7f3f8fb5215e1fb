import json
import lzma
import shutil
import subprocess

import numpy as np
import pytest
import scipy.io

from mmflowu.annotations import NO_TRACK, Annotations, Detections, FrameAnnotation, Instance
from mmflowu.errors import InputError
from mmflowu.evaluation.matching import Matcher
from mmflowu.evaluation.motion import motion_iou
from mmflowu.evaluation.protocols import PROTOCOLS
from mmflowu.evaluation.scoring import average_precision, score
from mmflowu.evaluation.tables import summary_tables
from mmflowu.fileio.ground_truth import read_ground_truth
from mmflowu.fileio.joining import Join
from mmflowu.fileio.results import read_results

DOG, CAT = 0, 1


def square(x, side=100):
    return (x, 0, x + side - 1, side - 1)


def annotations(*frames, frame_ids=None):
    """Each frame is a list of (box, label, track)."""
    ids = frame_ids or range(len(frames))
    return Annotations.from_frames(
        [
            FrameAnnotation('video', frame_id, 2000, 200, tuple(Instance(*i) for i in instances))
            for frame_id, instances in zip(ids, frames, strict=True)
        ],
        ['dog', 'cat'],
    )


def detections(*rows):
    """Each row is (frame, box, score, label)."""
    frames, boxes, scores, labels = zip(*rows, strict=True) if rows else [()] * 4
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Detections(np.array(frames, int), boxes, np.array(scores), np.array(labels, int))


@pytest.mark.parametrize('frame_ids', [range(12), range(1, 13), range(0, 60, 5)])
def test_motion_iou_averages_a_track_over_ten_frames_each_way(frame_ids):
    first, late = [(square(0), DOG, 0), (square(0), DOG, 1)], [(square(50), DOG, 0)]
    truth = annotations(first, *[[]] * 9, late, late, frame_ids=frame_ids)
    assert motion_iou(truth) == pytest.approx([1 / 3, 1, (1 / 3 + 1) / 2, 1])


def plain_verdicts(truth, found, in_range, empty_weight, protocol):
    """The protocols' rules for class DOG, one detection at a time."""
    is_mega, claimed = protocol == 'mega', set()

    def iou(a, b):
        width, height = np.maximum(
            np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]) + 1 + is_mega, 0
        )
        areas = [np.prod(box[2:] - box[:2] + 1 + is_mega) for box in (a, b)]
        return width * height / (sum(areas) - width * height)

    for frame, box in zip(found.frames, found.boxes, strict=True):
        nearby = np.flatnonzero((truth.frames == frame) & ((truth.labels == DOG) | (not is_mega)))
        ious = {g: iou(box, truth.boxes[g]) for g in nearby}
        free = [g for g in nearby if truth.labels[g] == DOG and g not in claimed and ious[g] >= 0.5]
        if best := [g for g in free if ious[g] == max(ious[other] for other in free)]:
            winner = next((g for g in best if in_range[g]), best[-1]) if is_mega else best[0]
            claimed.add(winner)
            yield in_range[winner], 0
        elif not ious:
            yield False, empty_weight
        else:
            a, b = (
                max([ious[g] for g in nearby if in_range[g] == side] or [-1]) for side in (1, 0)
            )
            yield False, np.mean(~in_range[nearby]) if a == b else a > b


@pytest.mark.parametrize('protocol', PROTOCOLS)
@pytest.mark.parametrize('seed', range(20))
def test_the_matcher_follows_the_rules_in_crowds_full_of_ties(protocol, seed):
    rng = np.random.default_rng(seed)
    frames = [
        [(square(20 * rng.integers(8)), rng.integers(2), t) for t in range(rng.integers(7))]
        for _ in range(6)
    ]
    truth = annotations(*frames)
    found = detections(
        *((rng.integers(6), square(10 * rng.integers(30)), 1, DOG) for _ in range(60))
    )
    in_range = rng.random(len(truth.boxes)) < 0.5
    ((hit, miss),) = Matcher(truth, PROTOCOLS[protocol]).judge(found, DOG, [(in_range, 0.3)])
    expected = list(plain_verdicts(truth, found, in_range, 0.3, protocol))
    np.testing.assert_allclose(np.column_stack([hit, miss]), np.array(expected, float))


def test_average_precision_is_the_area_under_the_envelope():
    hit = np.array([True, False, False, True, True])
    assert average_precision(hit, 1.0 - hit, 4) == pytest.approx((1 + 3 / 5 + 3 / 5) / 4)


@pytest.mark.parametrize(
    ('fast', 'label', 'fgfa', 'mega'),
    [
        ([], CAT, 0.27, 0.27),
        ([False], CAT, 0, 0.27),
        ([True], CAT, 1, 0.27),
        ([True, False, False], DOG, 2 / 3, 2 / 3),
    ],
)
def test_the_weight_of_a_false_positive(fast, label, fgfa, mega):
    truth = annotations([(square(200 * i), DOG, i) for i in range(len(fast))])
    stray = detections((0, square(1500), 0.9, label))
    for name, expected in (('fgfa', fgfa), ('mega', mega)):
        ranges = [(np.array(fast, bool), 0.27)]
        ((_, miss),) = Matcher(truth, PROTOCOLS[name]).judge(stray, label, ranges)
        assert miss == pytest.approx([expected])


def test_only_fgfa_is_lenient_with_small_boxes():
    truth = annotations([(square(0, 10), DOG, 0)])
    shifted = detections((0, square(5, 10), 0.9, DOG))  # IoU 1/3, against a threshold of 1/4.
    assert (score(truth, shifted, 'fgfa').mean_ap(), score(truth, shifted, 'mega').mean_ap()) == (
        1,
        0,
    )


@pytest.mark.parametrize('protocol', PROTOCOLS)
def test_counts_and_absent_ranges(protocol):
    truth = annotations([(square(0), DOG, 0), (square(500), DOG, 1)])
    found = detections(
        (0, square(0), 0.9, DOG),
        (0, square(1), 0.5, DOG),  # A duplicate, exactly at the counting threshold.
        (0, square(500), 0.4, DOG),
        (0, square(0), 0.8, CAT),
    )
    result = score(truth, found, protocol).to_dict()
    assert (result['TP'], result['FP']) == (1, 2)
    assert result['AP'] == {'dog': pytest.approx((1 + 2 / 3) / 2)}
    assert result['mAP_slow'] == result['mAP']
    assert result['mAP_fast'] is None
    assert '| fast    |     - |' in summary_tables({'run': result})
    assert score(truth, detections(), protocol).mean_ap() == 0


def test_without_tracks_only_the_overall_map_is_given():
    result = score(annotations([(square(0), DOG, NO_TRACK)]), detections((0, square(0), 1, DOG)))
    assert (result.mean_ap(), result.mean_ap('slow')) == (1, None)


def test_frames_that_are_not_scored_still_give_the_motion():
    truth = annotations([(square(0), DOG, 0)], [(square(50), DOG, 0)])
    found = detections((0, square(0), 0.6, DOG), (1, square(900), 0.9, DOG))
    result = score(truth, found, scored_frames=np.array([True, False]))
    assert (result.mean_ap('fast'), result.mean_ap('slow'), result.false_positives) == (1, None, 0)


@pytest.mark.parametrize('protocol', PROTOCOLS)
@pytest.mark.parametrize('seed', range(10))
def test_the_order_of_detections_has_no_effect(protocol, seed):
    rng = np.random.default_rng(seed)

    def box():
        return square(10 * rng.integers(12))

    truth = annotations(*([(box(), t % 2, t) for t in range(rng.integers(5))] for _ in range(8)))
    rows = [(rng.integers(8), box(), rng.integers(4) / 4, rng.integers(2)) for _ in range(80)]
    found = detections(*rows)
    result = score(truth, found, protocol)
    assert result == score(truth, found[rng.permutation(80)], protocol)
    assert result.true_positives + result.false_positives == (found.scores >= 0.5).sum()
    assert 0 < result.true_positives <= len(truth.boxes)


def test_an_unknown_protocol_is_refused():
    with pytest.raises(InputError, match='fgfa, mega'):
        score(annotations([]), detections(), 'coco')


@pytest.fixture(scope='module')
def validation_set(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp('xml')
    archive = real_data / 'imagenet_vid/val_annotations_xml.tar.gz'
    subprocess.run(['tar', '-xzf', archive, '-C', folder], check=True)
    truth = read_ground_truth(folder)
    shutil.rmtree(folder)
    return truth


def test_motion_iou_equals_the_official_file(real_data, validation_set):
    validation_set = Annotations.from_frames(validation_set.frames, validation_set.classes)
    table = scipy.io.loadmat(real_data / 'imagenet_vid/imagenet_vid_groundtruth_motion_iou.mat')
    cells = table['motion_iou'].ravel()[np.unique(validation_set.frames)]
    official = np.concatenate([cell.ravel().astype(float) for cell in cells])
    assert len(official) == 273_505
    np.testing.assert_allclose(motion_iou(validation_set), official, atol=1e-9, rtol=0)


@pytest.mark.parametrize('protocol', PROTOCOLS)
def test_scores_equal_the_original_evaluators(real_data, validation_set, protocol, tmp_path):
    for name in ('reference_detections.txt', 'ImageSets/VID_val_frames.txt'):
        packed = (real_data / f'imagenet_vid/{name}.xz').read_bytes()
        (tmp_path / name.rpartition('/')[2]).write_bytes(lzma.decompress(packed))
    join = Join(validation_set, tmp_path / 'VID_val_frames.txt')
    found = read_results(tmp_path / 'reference_detections.txt', join)
    truth = Annotations.from_frames(validation_set.frames, validation_set.classes)
    expected = json.loads((real_data / 'imagenet_vid/reference_scores.json').read_text())[protocol]
    result = score(truth, found, protocol, join.scored).to_dict()
    for key in ('mAP', 'mAP_fast', 'mAP_medium', 'mAP_slow', 'TP', 'FP', 'AP'):
        assert result[key] == pytest.approx(expected[key], abs=1e-9, rel=0)
