import json
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np
import pytest

from mmflowu.cli import main
from mmflowu.fileio.frames import read_frames


@pytest.fixture(scope='module')
def folder(generated):
    return generated / 'ILSVRC/Data/VID/val/00000000'


@pytest.fixture(scope='module')
def frames(folder):
    return list(read_frames(folder))


@pytest.fixture
def out(tmp_path):
    return tmp_path / 'my résultats'


@pytest.fixture
def arguments(trained, out):
    return ['--config', str(trained[0]), '--weights', str(trained[1]), '--out', str(out)]


@pytest.fixture
def detect(arguments, out):
    def run(source, *flags):
        main(['detect', str(source), *arguments, *flags])
        return lines(out)

    return run


def lines(out):
    return list(map(json.loads, (out / 'detections.jsonl').read_text().splitlines()))


def film(path, frames, rate=25, times=None, codec='libx264', pixels='yuv444p', **options):
    with av.open(str(path), 'w', options=options) as container:
        stream = container.add_stream(codec, rate)
        stream.height, stream.width, stream.pix_fmt = *frames[0].shape[:2], pixels
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), 'bgr24')
            if times:
                frame.pts, frame.time_base = times[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def played(out):
    with av.open(str(out / 'annotated.mp4')) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ('h264', 'yuv420p')
        return stream.average_rate, list(container.decode(stream))


def test_its_results_can_be_scored_and_played(detect, folder, generated, out, frames, capsys):
    found = detect(folder, '--fps', '12.5')
    assert 'Saved frames 0 to 4, at' in capsys.readouterr().out
    assert [(line['video'], line['frame']) for line in found] == [('00000000', i) for i in range(5)]
    assert min(score for line in found for score in line['scores']) >= 0.05

    main(['score', str(generated / 'ILSVRC'), str(out / 'detections.jsonl'), '--json'])
    assert json.loads(capsys.readouterr().out)['TP'] >= 5

    rate, pictures = played(out)
    assert (rate, len(pictures)) == (Fraction(25, 2), 5)
    content = (out / 'annotated.mp4').read_bytes()
    assert content.index(b'moov') < content.index(b'mdat')  # It plays while it downloads.
    difference = np.abs(pictures[0].to_ndarray(format='bgr24').astype(int) - frames[0])
    assert np.median(difference) < 8 < 60 < difference.max()  # True colours, and boxes.


@pytest.mark.parametrize('suffix', ['mp4', 'mkv', 'avi'])
def test_the_frame_rate_is_exact_and_odd_sizes_work(detect, frames, out, tmp_path, suffix):
    ntsc = Fraction(30000, 1001)
    detect(film(tmp_path / f'a: clip é.{suffix}', [f[:95, :127] for f in frames * 8], ntsc))
    rate, pictures = played(out)
    assert rate == ntsc
    assert [p.pts * p.time_base for p in pictures] == [n / ntsc for n in range(40)]
    assert (pictures[0].width, pictures[0].height) == (128, 96)


def test_a_variable_frame_rate_is_kept(detect, frames, out, tmp_path):
    times = [0, 40, 50, 300, 333]
    found = detect(film(tmp_path / 'phone.mp4', frames, times=times))
    assert [1000 * line['time'] for line in found] == pytest.approx(times)
    assert [1000 * picture.time for picture in played(out)[1]] == pytest.approx(times, abs=0.1)


def test_a_rotated_video_is_detected_upright(detect, frames, out, tmp_path):
    upright = detect(film(tmp_path / 'upright.mp4', frames), '--no-video')
    path = film(tmp_path / 'phone.mp4', [np.rot90(frame) for frame in frames])
    content = bytearray(path.read_bytes())
    matrix = content.index(b'tkhd') + 44  # Phones ask players for a quarter turn clockwise here.
    content[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], '>i4').tobytes()
    path.write_bytes(content)
    turned = detect(path, '--overwrite')
    assert sorted(turned[2]['labels'][:2]) == sorted(upright[2]['labels'][:2])
    assert played(out)[1][0].width == 128


def test_a_folder_as_people_keep_one(detect, frames, tmp_path):
    (mine := tmp_path / 'mes vidéos').mkdir()
    greys = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames[:3]]
    for name, grey in zip(('1.PNG', '2.png', '10.Bmp'), greys, strict=True):
        (mine / name).write_bytes(cv2.imencode(name[-4:], grey)[1].tobytes())
    for stray in ('notes.txt', '._1.PNG', 'Thumbs.db'):
        (mine / stray).write_text('x')
    found = detect(mine)

    (tidy := tmp_path / 'tidy').mkdir()
    for index, grey in enumerate(greys):
        cv2.imwrite(str(tidy / f'{index}.png'), np.dstack([grey] * 3))
    assert found == [line | {'video': 'mes vidéos'} for line in detect(tidy, '--overwrite')]


@pytest.mark.parametrize('flags', [(), ('--fast',), ('--window', '0', '0'), ('--no-uncertainty',)])
@pytest.mark.parametrize('length', [1, 3])
def test_the_panel_on_videos_shorter_than_the_window(detect, frames, out, tmp_path, flags, length):
    assert len(detect(film(tmp_path / 'a.mp4', frames[:length]), '--panel', *flags)) == length
    picture = played(out)[1][0]
    assert picture.height > 1.3 * picture.width * 96 / 128


def test_earlier_results_are_kept(detect, folder, out, tmp_path):
    first = detect(folder)
    (broken := tmp_path / 'broken').mkdir()
    (broken / '0.jpg').write_text('no picture')
    for source, flags, message in (
        (folder, [], 'holds earlier results'),
        (broken, ['--overwrite'], 'not an image'),
        (out / 'annotated.mp4', ['--overwrite'], 'would replace the source'),
    ):
        with pytest.raises(SystemExit, match=message):
            detect(source, *flags)
    assert lines(out) == first
    assert len(played(out)[1]) == 5
    detect(folder, '--overwrite', '--no-video')
    assert not (out / 'annotated.mp4').exists()  # It shows other detections.


@pytest.mark.parametrize('damage', ['image', 'cut short', 'garbled'])
def test_a_corrupt_frame_leaves_valid_results(
    detect, folder, frames, out, tmp_path, capsys, damage
):
    if damage == 'image':
        source = shutil.copytree(folder, tmp_path / 'frames')
        (source / '000003.JPEG').write_text('no picture')
    else:
        source = film(tmp_path / 'a.mp4', frames * 6, movflags='+faststart')
        with av.open(str(source)) as container:
            packet = max(list(container.demux())[12:20], key=lambda packet: packet.size)
        content = bytearray(source.read_bytes())
        if damage == 'cut short':
            del content[packet.pos + packet.size // 2 :]
        else:
            content[packet.pos : packet.pos + packet.size] = b'?' * packet.size
        source.write_bytes(content)
    with pytest.raises(SystemExit, match=r'^error: Cannot read [^\n]*$') as stopped:
        detect(source)
    count = len(lines(out))
    assert ('000003' if damage == 'image' else f'frame {count} of') in str(stopped.value)
    assert 3 <= count == len(played(out)[1]) < 22
    assert f'Stopped early. Saved frames 0 to {count - 1}' in capsys.readouterr().out


@pytest.mark.parametrize('stop', [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_valid_results(arguments, frames, out, tmp_path, stop):
    source = film(tmp_path / 'long.mp4', frames * 200)
    command = [sys.executable, '-m', 'mmflowu', 'detect', source, *arguments]
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    # A background job, as this test run may be, starts with Ctrl-C ignored.
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=as_in_a_terminal, **pipes) as process:
        while not any(path.stat().st_size > 2000 for path in out.glob('*.jsonl')):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(stop)
        message = process.communicate()[0]
    assert process.returncode == 130
    assert len(lines(out)) == len(played(out)[1]) < 1000
    assert f'Saved frames 0 to {len(lines(out)) - 1},' in message
    assert 'Traceback' not in message


@pytest.mark.parametrize(
    ('name', 'message'),
    [
        ('folder', 'holds no images'),
        ('notes.txt', 'holds no video'),
        ('fake.mp4', 'as a video'),
        ('absent.mp4', 'does not exist'),
    ],
)
def test_a_bad_source_gives_one_line(detect, out, tmp_path, name, message):
    (tmp_path / 'folder').mkdir()
    for file in ('notes.txt', 'fake.mp4'):
        (tmp_path / file).write_text('These are my notes.\n' * 500)
    with pytest.raises(SystemExit, match=rf'^error: .*{message}.*$'):
        detect(tmp_path / name)
    assert not out.exists()
