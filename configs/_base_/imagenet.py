# ImageNet DET and VID, at the paper's size. Stages choose from `det_train` and `vid_train`.
data_root = 'data/ILSVRC'

train_pipeline = [
    dict(type='mmflowu.LoadFrame'),
    dict(type='LoadAnnotations', with_bbox=True),
    dict(type='Resize', scale=(1333, 800), keep_ratio=True),
    dict(type='RandomFlip', prob=0.5),
    dict(type='PackDetInputs'),
]
test_pipeline = [
    dict(type='mmflowu.LoadFrame'),
    dict(type='Resize', scale=(1333, 800), keep_ratio=True),
    dict(type='PackDetInputs'),
]

det_train = dict(type='mmflowu.ImageNetDET', data_root=data_root, pipeline=train_pipeline)
vid_train = dict(type='mmflowu.ImageNetVID', data_root=data_root, pipeline=train_pipeline)
train_dataloader = dict(batch_size=1, num_workers=2)

test_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='mmflowu.VideoSampler'),
    dataset=dict(
        type='mmflowu.ImageNetVID',
        data_root=data_root,
        split='val',
        test_mode=True,
        pipeline=test_pipeline,
    ),
)
test_evaluator = dict(type='mmflowu.VIDMetric')
