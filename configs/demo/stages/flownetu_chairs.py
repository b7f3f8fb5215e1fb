# The demo's FlowNetU, on generated pairs of half the videos' size.
_base_ = '../../_base_/runtime.py'

data_root = 'work_dirs/demo/data/FlyingChairs_release'

model = dict(type='mmflowu.FlowModel', motion=dict(type='mmflowu.FlowNetU', width=0.125, beta=0.5))

train_dataloader = dict(
    batch_size=16,
    num_workers=0,
    dataset=dict(
        type='mmflowu.FlyingChairs',
        data_root=data_root,
        pipeline=[
            dict(type='mmflowu.LoadFlowPair'),
            dict(type='mmflowu.RandomFlipPair'),
            dict(type='mmflowu.PackFlowPair'),
        ],
    ),
)
train_cfg = dict(type='mmflowu.TrainLoop', max_iters=4000, global_batch_size=16)
_fused = __import__('torch').__version__ >= '2.4'  # Older releases have it only on a GPU.
optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=2e-3, fused=_fused), clip_grad=dict(max_norm=1)
)
param_scheduler = [
    dict(type='LinearLR', by_epoch=False, start_factor=0.05, end=50),
    dict(type='PolyLR', by_epoch=False, power=0.7),
]
default_hooks = dict(logger=dict(interval=250), checkpoint=dict(interval=1000))
