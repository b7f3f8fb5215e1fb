import lzma
import shutil

import cv2
import numpy as np
import pytest
import torch

from mmflowu.datasets import ImageNetDET, ImageNetVID, VideoSampler
from mmflowu.errors import InputError
from mmflowu.fileio.ilsvrc import read_image_list, read_video_list

DOG, CAR, PERSON = 'n02084071', 'n02958343', 'n00007846'
LOAD = [dict(type='mmflowu.LoadFrame'), dict(type='LoadAnnotations')]
PACK = [dict(type='PackDetInputs')]
PICTURE = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)


def write(root, name, classes=(DOG,), image=PICTURE, box=(10, 5, 30, 25)):
    corners = ''.join(
        f'<{tag}>{value}</{tag}>'
        for tag, value in zip(('xmin', 'ymin', 'xmax', 'ymax'), box, strict=True)
    )
    objects = ''.join(
        f'<object><trackid>{track}</trackid><name>{wnid}</name><bndbox>{corners}</bndbox></object>'
        for track, wnid in enumerate(classes)
    )
    xml, jpeg = root / 'Annotations' / f'{name}.xml', root / 'Data' / f'{name}.JPEG'
    for path in (xml, jpeg):
        path.parent.mkdir(parents=True, exist_ok=True)
    xml.write_text(
        f'<annotation><size><width>60</width><height>40</height></size>{objects}</annotation>'
    )
    jpeg.write_bytes(cv2.imencode('.png', image)[1].tobytes())


def write_video(root, name, frame_ids):
    """Each frame's brightness is its id."""
    for frame_id in frame_ids:
        write(root, f'VID/{name}/{frame_id}', image=np.full_like(PICTURE, frame_id))


def write_list(root, name, text):
    (root / 'ImageSets').mkdir(exist_ok=True)
    (root / 'ImageSets' / name).write_bytes(text.encode())
    return f'ImageSets/{name}'


def frames_of(dataset):
    infos = map(dataset.get_data_info, range(len(dataset)))
    return [(info['annotation'].video, info['annotation'].frame_id) for info in infos]


def test_key_frames_are_evenly_spaced_as_in_fgfas_list(tmp_path):
    write_video(tmp_path, 'train/batch/long', range(60))
    write_video(tmp_path, 'train/batch/short', range(2))
    expected = [('train/batch/long', i) for i in range(2, 60, 4)]
    expected += [('train/batch/short', 0), ('train/batch/short', 1)]
    assert frames_of(ImageNetVID(tmp_path)) == expected


def test_fgfas_training_list_is_used_when_it_is_there(tmp_path):
    write_video(tmp_path, 'train/b/v', range(4))
    write_list(tmp_path, 'VID_train_15frames.txt', '\ufefftrain/b/v 1 0 4\r\n\r\ntrain/b/v 1 3 4')
    assert frames_of(ImageNetVID(tmp_path)) == [('train/b/v', 0), ('train/b/v', 3)]
    assert len(ImageNetVID(tmp_path, list_file=None)) == 4


def test_references_come_from_the_window(tmp_path):
    write_video(tmp_path, 'train/v', range(8))
    write_video(tmp_path, 'train/w', [100])
    dataset = ImageNetVID(tmp_path, pipeline=LOAD + PACK)
    assert dataset[0]['inputs'].shape == (3, 40, 60)
    dataset.window = (2, 1)
    np.random.seed(0)
    for index, key, refs in [(0, 0, {1}), (4, 4, {2, 3, 5}), (7, 7, {5, 6}), (8, 100, {100})]:
        clips = torch.stack([dataset[index]['inputs'][:, 0, 0, 0] for _ in range(20)])
        assert clips[:, 0].unique().tolist() == [key]
        assert set(clips[:, 1:].flatten().tolist()) == refs


def test_augmentation_is_the_same_across_a_clip(tmp_path):
    for frame_id in range(3):
        write(tmp_path, f'VID/train/v/{frame_id}')
    augment = [
        dict(type='PhotoMetricDistortion'),
        dict(type='MinIoURandomCrop'),
        dict(type='RandomResize', scale=(60, 40), ratio_range=(0.5, 2.0)),
        dict(type='RandomFlip', prob=0.5),
    ]
    dataset = ImageNetVID(tmp_path, pipeline=LOAD + augment + PACK)
    dataset.window = (2, 2)
    np.random.seed(0)
    clips = [dataset[1]['inputs'] for _ in range(10)]
    assert len({clip.shape for clip in clips}) > 5
    assert all(torch.equal(clip[0], frame) for clip in clips for frame in clip[1:])


def test_frames_go_by_number_and_stray_files_are_ignored(tmp_path):
    write_video(tmp_path, 'val/v', [10, 1, 2])
    for name in ('Thumbs.db', '._1.JPEG', 'cover.JPEG'):
        (tmp_path / 'Data/VID/val/v' / name).touch()
    dataset = ImageNetVID(tmp_path, split='val', test_mode=True, pipeline=LOAD + PACK)
    assert [sample['data_samples'].frame_id for sample in map(dataset.__getitem__, range(3))] == [
        1,
        2,
        10,
    ]


@pytest.mark.parametrize(
    ('text', 'scored'),
    [
        ('val/b 3 0 3', [True] * 3),
        ('val/b/000001 4', [False, True, False]),
        ('b/2', [False, False, True]),
    ],
)
def test_a_test_list_chooses_what_is_scored(tmp_path, text, scored):
    write_video(tmp_path, 'val/a', range(2))
    write_video(tmp_path, 'val/b', range(3))
    list_file = write_list(tmp_path, 'list.txt', text)
    dataset = ImageNetVID(tmp_path, split='val', test_mode=True, list_file=list_file)
    assert frames_of(dataset) == [('val/b', i) for i in range(3)]
    assert [dataset.get_data_info(i)['scored'] for i in range(3)] == scored


def test_an_image_is_brought_to_the_size_of_its_annotation(tmp_path):
    write(tmp_path, 'VID/train/v/0', image=PICTURE[::2, ::2])
    packed = ImageNetVID(tmp_path, pipeline=LOAD + PACK)[0]
    assert packed['inputs'].shape == (3, 40, 60)
    assert packed['data_samples'].gt_instances.bboxes.tensor.tolist() == [[10, 5, 30, 25]]


def test_det_keeps_only_vids_classes(tmp_path):
    write(tmp_path, 'DET/train/ILSVRC2013_train/n1/a', [PERSON, CAR, DOG])
    write(tmp_path, 'DET/train/ILSVRC2014_train_0000/b', [PERSON])
    dataset = ImageNetDET(tmp_path, pipeline=LOAD + PACK)
    assert len(dataset) == 1
    assert dataset[0]['data_samples'].gt_instances.labels.tolist() == [6, 8]


def test_det_is_balanced_unless_a_list_chooses(tmp_path):
    for index in range(6):
        write(tmp_path, f'DET/train/b/{index}', [DOG if index else CAR])
    chosen = frames_of(ImageNetDET(tmp_path, max_per_class=2))
    assert len(chosen) == 3
    assert ('train/b/0', 0) in chosen
    write_list(tmp_path, 'DET_train_30classes.txt', 'train/b/4 1\ntrain/b/4 1\ntrain/b/5 1')
    assert [name for name, _ in frames_of(ImageNetDET(tmp_path))] == [f'train/b/{i}' for i in '445']


def test_a_box_with_no_area_is_not_trained_on(tmp_path):
    write(tmp_path, 'DET/train/b/a', box=(30, 5, 10, 25))
    assert len(ImageNetDET(tmp_path, pipeline=LOAD + PACK)[0]['data_samples'].gt_instances) == 0


@pytest.mark.parametrize(
    ('damage', 'message'),
    [
        (lambda r: shutil.rmtree(r / 'Data'), r'Data/VID/val does not exist'),
        (lambda r: shutil.rmtree(r / 'Annotations'), r'Annotations/VID/val does not exist'),
        (lambda r: shutil.rmtree(r / 'Data/VID/val/v'), 'gives no frame'),
        (lambda r: (r / 'Data/VID/val/v/1.JPEG').unlink(), 'lacks the annotated frame 1'),
        (lambda r: (r / 'Annotations/VID/val/v/1.xml').unlink(), r'1\.xml: No such file'),
        (lambda r: (r / 'Annotations/VID/val/v/1.xml').write_text('<a>'), r'1\.xml: no element'),
        (lambda r: write(r, 'VID/val/v/01'), 'a frame twice'),
        (lambda r: write(r, 'VID/val/v/1', [PERSON]), rf"1\.xml: the class '{PERSON}'"),
        (lambda r: write(r, 'VID/val/v/1', box=(9, 0, 3, 4)), r'1\.JPEG has the inverted box'),
        (lambda r: write(r, 'VID/val/v/1', box=('nan', 0, 3, 4)), r'1\.xml: <xmin> is nan'),
        (lambda r: (r / 'Data/VID/val/v/1.JPEG').write_bytes(b''), r'1\.JPEG: it is damaged'),
    ],
)
def test_bad_data_is_named(tmp_path, damage, message):
    write_video(tmp_path, 'val/v', range(3))
    damage(tmp_path)
    with pytest.raises(InputError, match=message):
        ImageNetVID(tmp_path, split='val', test_mode=True, pipeline=LOAD + PACK)[1]


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('train/v 1 9 3', 'no frame 9'),
        ('train/x 1 1 3', 'train/x does not exist'),
        ('\na b c', r'txt:2'),
    ],
)
def test_a_bad_list_is_named(tmp_path, text, message):
    write_video(tmp_path, 'train/v', range(3))
    with pytest.raises(InputError, match=message):
        ImageNetVID(tmp_path, list_file=write_list(tmp_path, 'list.txt', text))


def test_one_process_reads_all_videos_in_order(tmp_path):
    write_video(tmp_path, 'val/a', range(2))
    write_video(tmp_path, 'val/b', range(3))
    assert list(VideoSampler(ImageNetVID(tmp_path, split='val', test_mode=True))) == [0, 1, 2, 3, 4]


def test_fgfas_real_lists(real_data, tmp_path):
    def unpacked(name):
        packed = real_data / 'imagenet_vid/ImageSets' / f'{name}.txt.xz'
        (tmp_path / name).write_bytes(lzma.decompress(packed.read_bytes()))
        return tmp_path / name

    train = read_video_list(unpacked('VID_train_15frames'), 'train')
    videos = read_video_list(unpacked('VID_val_videos'), 'val')
    frames = read_video_list(unpacked('VID_val_frames'), 'val')
    assert (len(train), len(dict(train)), len(videos), len(frames)) == (57_834, 3862, 555, 176_126)
    assert train[0] == ('train/ILSVRC2015_VID_train_0000/ILSVRC2015_train_00000000', 10)
    assert videos[0] == ('val/ILSVRC2015_val_00000000', None)
    assert frames[1] == ('val/ILSVRC2015_val_00000000', 1)
    assert len(read_image_list(unpacked('DET_train_30classes'), 'train')) == 53_639
