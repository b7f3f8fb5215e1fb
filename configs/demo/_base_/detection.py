# The demo's generated data, and a Faster R-CNN of stride 8 that is small enough for a CPU.
_base_ = ['../../_base_/faster_rcnn_r101_dc5.py', '../../_base_/runtime.py']

channels = 32
detector = dict(
    backbone=dict(
        depth=18,
        stem_channels=16,
        base_channels=16,
        num_stages=2,
        strides=(1, 2),
        dilations=(1, 1),
        out_indices=(1,),
        frozen_stages=-1,
        norm_cfg=dict(requires_grad=True),
        zero_init_residual=False,
    ),
    neck=dict(in_channels=[32], out_channels=channels),
    rpn_head=dict(
        in_channels=channels,
        feat_channels=channels,
        anchor_generator=dict(scales=[4], ratios=[1.0], strides=[8]),
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(
            roi_layer=dict(output_size=4, sampling_ratio=1),
            out_channels=channels,
            featmap_strides=[8],
        ),
        bbox_head=dict(
            in_channels=channels,
            roi_feat_size=4,
            fc_out_channels=128,
            num_classes=4,
            reg_class_agnostic=True,
            loss_cls=dict(type='CrossEntropyLoss', loss_weight=2.0),
        ),
    ),
    train_cfg=dict(
        rpn=dict(assigner=dict(pos_iou_thr=0.5), sampler=dict(num=64), allowed_border=-1),
        rpn_proposal=dict(nms_pre=100, max_per_img=48),
        rcnn=dict(sampler=dict(num=32, pos_fraction=0.5)),
    ),
    test_cfg=dict(rpn=dict(nms_pre=100, max_per_img=24), rcnn=dict(score_thr=0.01, max_per_img=20)),
)

data_root = 'work_dirs/demo/data/ILSVRC'
metainfo = dict(classes=('stripes', 'bands', 'checks', 'rings'))
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    dataset=dict(
        data_root=data_root,
        metainfo=metainfo,
        pipeline=[
            dict(type='mmflowu.LoadFrame'),
            dict(type='LoadAnnotations', with_bbox=True),
            dict(type='RandomFlip', prob=0.75, direction=['horizontal', 'vertical', 'diagonal']),
            dict(type='PackDetInputs'),
        ],
    ),
)
optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=2e-3, weight_decay=0.05), clip_grad=dict(max_norm=5)
)
param_scheduler = [
    dict(type='LinearLR', by_epoch=False, start_factor=0.05, end=30),
    dict(type='PolyLR', by_epoch=False, power=1.0),
]
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(interval=500))
