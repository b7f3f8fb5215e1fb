# The paper's system in small, on generated videos. `make demo` makes the data and runs it.
_base_ = '_base_/detection.py'

stages = dict(
    flow=dict(config='{{fileDirname}}/stages/flownetu_chairs.py', into='motion'),
    phase1=dict(
        config='{{fileDirname}}/stages/faster_rcnn_det.py',
        into='detector',
        data_root=_base_.data_root,
    ),
)

model = dict(
    type='mmflowu.FGFA',
    detector=_base_.detector,
    motion=dict(type='mmflowu.FlowNetU', width=0.125, downscale=2),
    aggregator=dict(type='mmflowu.UncertaintyAggregator', channels=_base_.channels),
    window=(4, 4),
)

train_dataloader = dict(dataset=dict(type='mmflowu.ImageNetVID'))
train_cfg = dict(type='mmflowu.TrainLoop', max_iters=500, global_batch_size=8)
optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(custom_keys={'motion': dict(lr_mult=0.1)})
)

test_dataloader = dict(
    batch_size=24,
    num_workers=0,
    sampler=dict(type='mmflowu.VideoSampler'),
    dataset=dict(
        type='mmflowu.ImageNetVID',
        data_root=_base_.data_root,
        metainfo=_base_.metainfo,
        split='val',
        test_mode=True,
        pipeline=[
            dict(type='mmflowu.LoadFrame'),
            dict(type='Resize', scale_factor=1.0),
            dict(type='PackDetInputs'),
        ],
    ),
)
test_evaluator = dict(type='mmflowu.VIDMetric')
test_cfg = dict(type='mmflowu.StreamTestLoop')
