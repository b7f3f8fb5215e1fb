# The worked example of docs/own-videos.md: a small video detector of people, from a pretrained
# ResNet-18 and the Kalman flow. It has one stage, and is short enough for a CPU.
_base_ = ['../_base_/faster_rcnn_r101_dc5.py', '../_base_/runtime.py']

data_root = 'data/MOT15/train'
backbone_weights = 'https://huggingface.co/timm/resnet18.tv_in1k/resolve/main/model.safetensors'
scale = (384, 288)

model = dict(
    type='mmflowu.FGFA',
    detector=_base_.detector,
    motion=dict(type='mmflowu.KalmanFlow', stride=8, iterations=1),
    aggregator=dict(type='mmflowu.UncertaintyAggregator', channels=64),
    window=(2, 2),
)
model['detector'].update(
    backbone=dict(
        depth=18,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(2,),
        frozen_stages=2,
        init_cfg=dict(type='Pretrained', checkpoint=backbone_weights),
    ),
    neck=dict(in_channels=[256], out_channels=64),
    rpn_head=dict(
        in_channels=64, feat_channels=64, anchor_generator=dict(scales=[1.5, 3, 5, 8], ratios=[2.7])
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=64, roi_layer=dict(sampling_ratio=1)),
        bbox_head=dict(in_channels=64, fc_out_channels=256, num_classes=1),
    ),
    train_cfg=dict(
        rpn=dict(assigner=dict(pos_iou_thr=0.5, ignore_iof_thr=0.5), allowed_border=-1),
        rpn_proposal=dict(nms_pre=300, max_per_img=100),
        rcnn=dict(assigner=dict(ignore_iof_thr=0.5), sampler=dict(num=64)),
    ),
    test_cfg=dict(rpn=dict(nms_pre=300, max_per_img=50), rcnn=dict(score_thr=0.01)),
)

train_dataloader = dict(
    batch_size=2,
    num_workers=0,
    dataset=dict(
        type='mmflowu.AnnotatedVideos',
        data_root=data_root,
        videos=['TUD-Stadtmitte', 'PETS09-S2L1'],
        num_refs=1,
        pipeline=[
            dict(type='mmflowu.LoadFrame'),
            dict(type='LoadAnnotations', with_bbox=True),
            dict(type='RandomResize', scale=scale, ratio_range=(0.8, 2.5), keep_ratio=True),
            dict(type='RandomCrop', crop_size=(320, 240)),
            dict(type='PhotoMetricDistortion'),
            dict(type='RandomFlip', prob=0.5),
            dict(type='PackDetInputs'),
        ],
    ),
)
train_cfg = dict(type='mmflowu.TrainLoop', max_iters=800, global_batch_size=2)
optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=1e-3, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys={'backbone': dict(lr_mult=0.05)}),
    clip_grad=dict(max_norm=5),
)
param_scheduler = [
    dict(type='LinearLR', by_epoch=False, start_factor=0.05, end=50),
    dict(type='PolyLR', by_epoch=False, power=1.0),
]
default_hooks = dict(checkpoint=dict(interval=200))

test_dataloader = dict(
    batch_size=4,
    num_workers=0,
    sampler=dict(type='mmflowu.VideoSampler'),
    dataset=dict(
        type='mmflowu.AnnotatedVideos',
        data_root=data_root,
        videos=['TUD-Campus'],
        test_mode=True,
        pipeline=[
            dict(type='mmflowu.LoadFrame'),
            dict(type='Resize', scale=scale, keep_ratio=True),
            dict(type='PackDetInputs'),
        ],
    ),
)
test_evaluator = dict(type='mmflowu.VIDMetric')
test_cfg = dict(type='mmflowu.StreamTestLoop')
