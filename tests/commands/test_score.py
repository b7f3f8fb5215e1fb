import json
import subprocess
import sys

import numpy as np
import pytest

from mmflowu.annotations import Detections, FrameAnnotation
from mmflowu.cli import main
from mmflowu.datasets import AnnotatedVideos
from mmflowu.errors import InputError
from mmflowu.fileio.results import write_npz

# Seven boxes, three of them fast. The misses weigh 1 each overall.
EXPECTED = {'mAP': (1 + 3 / 4 + 3 / 4) / 7, 'mAP_fast': 1 / 3, 'mAP_medium': None, 'TP': 3, 'FP': 1}


@pytest.fixture
def score(files, capsys, monkeypatch):
    monkeypatch.chdir(files)

    def run(annotations='coco.json', detections='found.txt', *options):
        main(['score', annotations, detections, '--json', *options])
        result = json.loads(capsys.readouterr().out)
        return pytest.approx({key: result[key] for key in EXPECTED})

    return run


def edit(path, change):
    """Apply ``change`` to a JSON file's content, or replace text in another file."""
    if callable(change):
        content = json.loads(path.read_text())
        change(content)
        path.write_text(json.dumps(content))
    else:
        assert change[0] in path.read_text()
        path.write_text(path.read_text().replace(*change, 1))


@pytest.mark.parametrize('annotations', ['xml', 'mot', 'coco.json'])
@pytest.mark.parametrize('detections', ['found.txt', 'found.json', 'found.jsonl'])
@pytest.mark.parametrize('protocol', ['fgfa', 'mega'])
def test_all_formats_agree(score, annotations, detections, protocol):
    assert score(annotations, detections, '--protocol', protocol) == EXPECTED


def test_text_as_people_save_it(score, files):
    for name in ('found.txt', 'found.jsonl', 'mot/a/gt/gt.txt', 'coco.json'):
        lines = (
            (files / name).read_text().replace('1,', '1.0,').replace(' 1 ', '\t1.0 ').splitlines()
        )
        (files / name).write_bytes('\r\n \r\n'.join(['', *reversed(lines), '']).encode('utf-8-sig'))
    assert score('mot', 'found.jsonl') == EXPECTED
    assert score('coco.json', 'found.txt') == EXPECTED


def test_ids_from_0_or_with_gaps_in_any_order(score, files):
    def renumber(entries, key, new_id):
        for entry in entries:
            entry[key] = new_id(entry[key])

    def spread(coco):
        renumber(coco['images'], 'frame_id', lambda t: 100 * t + 1)
        renumber(coco['images'], 'id', lambda i: 35 - 7 * i)
        renumber(coco['categories'], 'id', lambda _: 0)
        relink(coco['annotations'])
        coco['images'].reverse()

    def relink(entries):
        renumber(entries, 'image_id', lambda i: 35 - 7 * i)
        renumber(entries, 'category_id', lambda _: 0)

    edit(files / 'coco.json', spread)
    edit(files / 'found.json', relink)
    assert score('coco.json', 'found.json') == EXPECTED
    assert score('coco.json', 'found.jsonl') == EXPECTED


def test_without_tracks_there_is_still_an_overall_map(score, files):
    edit(
        files / 'coco.json',
        lambda coco: [entry.pop('instance_id') for entry in coco['annotations']],
    )
    assert score() == EXPECTED | {'mAP_fast': None}


@pytest.mark.parametrize('annotations', ['mot', 'coco.json'])
def test_a_detection_in_an_ignore_region_is_not_false(score, files, annotations):
    crowd = dict(image_id=5, category_id=1, bbox=[110, 0, 150, 59], iscrowd=1)
    edit(files / 'coco.json', lambda coco: coco['annotations'].append(crowd))
    edit(files / 'mot/b/gt/gt.txt', ('\n', '\n2,7,110,0,150,59,0,-1,-1,-1\n'))
    assert score(annotations) == EXPECTED | {'mAP': 3 / 7, 'FP': 0}


@pytest.mark.parametrize(
    ('text', 'expected'),
    [
        ('b', {'mAP': 1 / 2, 'mAP_fast': None, 'TP': 1, 'FP': 1}),
        ('b 4 0 2', {'mAP': 1 / 2, 'mAP_fast': None, 'TP': 1, 'FP': 1}),
        ('a/000000 1', {'mAP': 1 / 2, 'mAP_fast': 1, 'TP': 1, 'FP': 0}),
    ],
)
def test_subsets(score, files, text, expected):
    (files / 'list.txt').write_text(text)
    assert score('xml', 'found.txt', '--frames', 'list.txt') == EXPECTED | expected


def test_a_list_that_numbers_the_frames_anew_is_followed(score, files):
    (files / 'list.txt').write_text('b/000000 1\nb/000001 2')
    (files / 'b.txt').write_text('1 1 0.9 9 5 49 45')
    expected = {'mAP': 1, 'mAP_fast': None, 'TP': 1, 'FP': 0}
    assert score('xml', 'b.txt', '--frames', 'list.txt') == EXPECTED | expected
    with pytest.raises(SystemExit, match=r'found\.txt:5: .* no frame number 3'):
        score('xml', 'found.txt', '--frames', 'list.txt')


def test_a_class_map_renames_and_drops(score, files):
    edit(files / 'found.jsonl', ('"person"', '"walker"'))
    edit(files / 'found.jsonl', ('"person"', '"kite"'))
    (files / 'map.json').write_text('{"walker": "person", "*": null}')
    assert score('mot', 'found.jsonl', '--class-map', 'map.json') == EXPECTED | {
        'mAP': 3 / 7,
        'FP': 0,
    }

    edit(files / 'found.txt', ('1 1 0.9', '1 17 0.9'))
    (files / 'map.json').write_text('{"17": "person"}')
    with pytest.raises(
        SystemExit, match='no class 1;'
    ):  # The detector's 1 is not the annotations'.
        score('mot', 'found.txt', '--class-map', 'map.json')


@pytest.mark.parametrize(
    ('name', 'change', 'message'),
    [
        ('found.txt', ('2 1 0.7', '\n0 1 0.7'), r'txt:4: .* no frame number 0'),
        ('found.txt', ('2 1 0.7', '2 2 0.7'), r'txt:3: .* no class 2'),
        ('found.txt', ('2 1 0.7', '2.5 1 0.7'), r'txt:3: column 1 must be a whole number'),
        ('found.txt', ('0.7', 'nan'), r'txt:3: a number is not finite'),
        ('found.txt', ('0.7 201', '0.7 999'), r'txt:3: the box is inverted'),
        ('found.txt', ('0.7 ', ''), r'txt:3: expected the numbers'),
        ('found.txt', ('0.7', '0,7'), r'txt:3: expected the numbers'),
        ('found.json', ('0.7', 'NaN'), r'entry 2: the score is not finite'),
        ('found.json', ('"score": 0.7, ', ''), r"entry 2: 'score' is missing"),
        ('found.json', (']}]', ''), r'found\.json is not valid JSON'),
        ('found.jsonl', ('b.mp4', 'c.mp4'), r'jsonl:2: .* no videos named c'),
        ('found.jsonl', ('"frame": 1', '"frame": 2'), r'jsonl:2: .* has 2 frames'),
        ('found.jsonl', ('"frame": 2', '"frame": 0'), r'jsonl:5: this frame has an earlier entry'),
        ('coco.json', lambda c: c['images'][1].update(id=1), 'two images have the id 1'),
        ('coco.json', lambda c: c['annotations'][1].update(id=0), 'two annotations have the id 0'),
        ('coco.json', lambda c: c['images'][1].update(frame_id=0), 'video a has the frame 0 twice'),
        (
            'coco.json',
            lambda c: c['annotations'][3].update(instance_id=0),
            'image 1 repeats a track',
        ),
        ('coco.json', lambda c: c['annotations'][3].update(image_id=9), r'\[3\]: the image_id 9'),
        (
            'coco.json',
            lambda c: c['annotations'][3].update(bbox=[1, 1, -2, 2]),
            r'\[3\]: .* inverted',
        ),
        ('coco.json', lambda c: c['images'][0].update(width=1e999), 'image 1: .* infinity'),
        ('coco.json', lambda c: c['categories'][0].update(name=None), 'needs a name'),
        ('mot/a/gt/gt.txt', ('2,1,20', '1,1,20'), r'gt\.txt:2: frame 1 has the id 1 twice'),
        ('mot/a/gt/gt.txt', ('2,1,20', '9,1,20'), r'gt\.txt:2: the sequence has no frame 9'),
        ('xml/b/000000.xml', ('<xmin>9', '<xmin>99'), r'000000\.xml has the inverted box'),
    ],
)
def test_errors_name_the_file_and_the_entry(score, files, name, change, message):
    edit(files / name, change)
    arguments = ('coco.json', name) if name.startswith('found') else (name.partition('/')[0],)
    with pytest.raises(SystemExit, match=message):
        score(*arguments)


@pytest.mark.parametrize('name', ['found.txt', 'found.jsonl'])
def test_a_failed_export_is_not_scored_as_0(score, files, name):
    (files / name).write_text('\n')
    with pytest.raises(SystemExit, match='is empty'):
        score('coco.json', name)


def test_a_stray_class_among_vids_does_not_renumber_them(score, files):
    edit(files / 'xml/a/000000.xml', ('person', 'n02084071'))
    with pytest.raises(SystemExit, match=r"000000\.xml: the class 'person'"):
        score('xml')


def test_saved_predictions_say_which_frames_were_tested(score, files):
    frames = [FrameAnnotation('b', time, 0, 0, ()) for time in (0, 1)]
    found = Detections(np.array([0]), np.float32([[9, 5, 49, 45]]), np.array([0.9]), np.array([1]))
    write_npz(files / 'b.npz', frames, ['car', 'person'], found)
    assert score('xml/b', 'b.npz') == EXPECTED | {'mAP': 1, 'mAP_fast': None, 'TP': 1, 'FP': 0}
    with pytest.raises(SystemExit, match='3 annotated frames were not tested'):
        score('xml', 'b.npz')


def test_the_report_names_its_protocol_and_needs_no_torch(files):
    command = [sys.executable, '-X', 'importtime', '-m', 'mmflowu', 'score', 'mot', 'found.txt']
    result = subprocess.run(command, cwd=files, capture_output=True, text=True, check=True)
    assert '| mAP (%) | fgfa protocol |' in result.stdout
    assert '| medium  |             - |' in result.stdout
    assert ' torch' not in result.stderr


@pytest.mark.parametrize('source', [{'ann_file': 'coco.json'}, {'ann_file': 'mot'}])
def test_the_same_annotations_serve_training(files, source):
    pipeline = [
        dict(type=name) for name in ('mmflowu.LoadFrame', 'LoadAnnotations', 'PackDetInputs')
    ]
    dataset = AnnotatedVideos(files, **source, videos='a', key_frame_step=2, pipeline=pipeline)
    dataset.window = (1, 1)
    assert (len(dataset), dataset.metainfo['classes']) == (2, ('person',))
    assert dataset[1]['inputs'].shape == (3, 3, 60, 300)
    assert dataset[1]['data_samples'].gt_instances.bboxes.tensor[:, 0].tolist() == [40, 200]

    classes = {'metainfo': {'classes': ('car', 'walker')}, 'pipeline': pipeline}
    renamed = AnnotatedVideos(files, **source, **classes, class_map={'person': 'walker'})
    assert renamed[0]['data_samples'].gt_instances.labels.tolist() == [1, 1]
    with pytest.raises(InputError, match="the class 'person', which metainfo lacks"):
        AnnotatedVideos(files, **source, **classes)
