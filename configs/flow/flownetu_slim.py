# Reproduces the weights of `flownetu-slim`, from generated pairs only.
_base_ = '../_base_/runtime.py'

model = dict(
    type='mmflowu.FlowModel',
    motion=dict(
        type='mmflowu.CoarseToFine', net=dict(type='mmflowu.FlowNetU', width=0.25, beta=0.5)
    ),
)

pipeline = [dict(type='mmflowu.PackFlowPair')]
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    dataset=dict(type='mmflowu.GeneratedPairs', length=200_000, pipeline=pipeline),
)
train_cfg = dict(type='mmflowu.TrainLoop', max_iters=13_000, global_batch_size=8, val_interval=1000)
_fused = __import__('torch').__version__ >= '2.4'  # Older releases have it only on a GPU.
optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=8e-4, betas=(0.9, 0.99), weight_decay=0.05, fused=_fused),
    clip_grad=dict(max_norm=0.5),
)
param_scheduler = [
    dict(type='LinearLR', by_epoch=False, start_factor=0.05, end=100),
    dict(type='PolyLR', by_epoch=False, power=1.0),
]
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(interval=1000))

val_dataloader = test_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(type='mmflowu.VideoSampler'),
    dataset=dict(
        type='mmflowu.GeneratedPairs',
        length=32,
        size=(256, 192),
        seed=1,
        test_mode=True,
        pipeline=pipeline,
    ),
)
val_evaluator = test_evaluator = dict(type='mmflowu.FlowMetric')
val_cfg = test_cfg = dict()
