# FlowNetU on FlyingChairs.
_base_ = '../_base_/runtime.py'

data_root = 'data/FlyingChairs_release'

model = dict(type='mmflowu.FlowModel', motion=dict(type='mmflowu.FlowNetU'))

train_dataloader = dict(
    batch_size=64,
    num_workers=8,
    dataset=dict(
        type='mmflowu.FlyingChairs',
        data_root=data_root,
        pipeline=[
            dict(type='mmflowu.LoadFlowPair'),
            dict(type='mmflowu.RandomCropPair', crop_size=(448, 320)),
            dict(type='mmflowu.RandomFlipPair', horizontal=0.5, vertical=0.5),
            dict(type='mmflowu.PackFlowPair'),
        ],
    ),
)
train_cfg = dict(
    type='mmflowu.TrainLoop', max_iters=150_000, global_batch_size=128, val_interval=5000
)
auto_scale_lr = dict(enable=False, base_batch_size=128)
# FlowNet's usual decay of 4e-4 goes with a loss that sums over pixels, about 100 times this one.
optim_wrapper = dict(optimizer=dict(type='Adam', lr=1e-4, weight_decay=4e-6))
param_scheduler = dict(
    type='MultiStepLR', by_epoch=False, milestones=[50_000, 65_000, 100_000, 125_000], gamma=0.5
)

val_dataloader = test_dataloader = dict(
    batch_size=8,
    num_workers=2,
    sampler=dict(type='mmflowu.VideoSampler'),
    dataset=dict(
        type='mmflowu.FlyingChairs',
        data_root=data_root,
        split='val',
        test_mode=True,
        pipeline=[dict(type='mmflowu.LoadFlowPair'), dict(type='mmflowu.PackFlowPair')],
    ),
)
val_evaluator = test_evaluator = dict(type='mmflowu.FlowMetric')
val_cfg = test_cfg = dict()
