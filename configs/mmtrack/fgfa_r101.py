# Tests MMTracking's published FGFA without MMTracking, with the conventions that it was trained on.
_base_ = ['../_base_/faster_rcnn_r101_dc5.py', '../_base_/imagenet.py', '../_base_/runtime.py']

load_from = (
    'https://download.openmmlab.com/mmtracking/vid/fgfa/fgfa_faster_rcnn_r101_dc5_1x_imagenetvid/'
    'fgfa_faster_rcnn_r101_dc5_1x_imagenetvid_20201219_011831-9c9d8183.pth'
)

model = dict(
    type='mmflowu.FGFA',
    detector=_base_.detector,
    motion=dict(type='mmflowu.FlowNetU', variance=False, downscale=2, pad_to=16),
    aggregator=dict(type='mmflowu.UncertaintyAggregator', channels=512, gate=False),
    window=(15, 15),
    sampling='mmtrack',
    border='repeat',
    ends='repeat',
)

train_dataloader = None
test_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type='mmflowu.LoadFrame'),
            dict(type='Resize', scale=(1000, 600), keep_ratio=True),
            dict(type='PackDetInputs'),
        ]
    )
)
test_cfg = dict(type='mmflowu.StreamTestLoop')
