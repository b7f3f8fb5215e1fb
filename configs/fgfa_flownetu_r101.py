# FlowNetU-FGFA, with the settings of the paper's section 4.1. This file is phase 2, which trains
# the whole network on ImageNet VID. `stages` says where its parts come from.
_base_ = [
    '_base_/faster_rcnn_r101_dc5.py',
    '_base_/imagenet.py',
    '_base_/sgd.py',
    '_base_/runtime.py',
]

data_root = _base_.data_root

# Give `weights` to skip a stage. Any other key overrides that stage's config.
stages = dict(
    flow=dict(config='{{fileDirname}}/stages/flownetu_chairs.py', into='motion', weights=None),
    phase1=dict(
        config='{{fileDirname}}/stages/faster_rcnn_r101_det.py',
        into='detector',
        weights=None,
        data_root=data_root,
    ),
)

model = dict(
    type='mmflowu.FGFA',
    detector=_base_.detector,
    motion=dict(type='mmflowu.FlowNetU', downscale=2),
    aggregator=dict(type='mmflowu.UncertaintyAggregator', channels=512, temperature=16.0),
    window=(9, 9),
    freeze_motion=False,
)

train_dataloader = dict(dataset=_base_.vid_train)
train_cfg = dict(max_iters=60_000)
param_scheduler = [_base_.warm_up, dict(type='MultiStepLR', by_epoch=False, milestones=[40_000])]

test_cfg = dict(type='mmflowu.StreamTestLoop')
# The paper does not name its evaluator. Its schedule matches MEGA's code base.
test_evaluator = dict(protocols=['fgfa', 'mega'])
