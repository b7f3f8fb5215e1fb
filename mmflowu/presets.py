"""What users choose by name. This module is plain data, so that --help is instant."""

from pathlib import Path

FLOW_PRESETS: dict[str, dict] = {
    'kalman': dict(type='mmflowu.KalmanFlow'),
    'kalman-fast': dict(type='mmflowu.KalmanFlow', stride=4, iterations=1),
    'flownetu-slim': dict(
        type='mmflowu.CoarseToFine',
        min_size=12,
        refine=True,
        net=dict(type='mmflowu.FlowNetU', width=0.25, beta=0.5),
    ),
}
FLOW_WEIGHTS = {'flownetu-slim': Path(__file__).with_name('weights') / 'flownetu_slim.pth'}

DETECTORS = ('detr-resnet-50',)
TUNINGS = ('off', 'layout', 'half', 'compile')

BASELINES: dict[str, dict] = {
    'kalman-plain': dict(
        type='mmflowu.KalmanFlow', stride=1, iterations=3, smoothness=False, estimate_noise=False
    ),
    'lucas-kanade': dict(type='mmflowu.OpenCVFlow', method='lucas-kanade'),
    'farneback': dict(type='mmflowu.OpenCVFlow', method='farneback'),
    'dis-gradient': dict(type='mmflowu.OpenCVFlow', method='dis', confidence='gradient'),
    'dis-check': dict(type='mmflowu.OpenCVFlow', method='dis', confidence='forward-backward'),
}
