# Phase 1: MMDetection's own Faster R-CNN on the still images of ImageNet DET.
_base_ = [
    '../_base_/faster_rcnn_r101_dc5.py',
    '../_base_/imagenet.py',
    '../_base_/sgd.py',
    '../_base_/runtime.py',
]

model = _base_.detector
model.backbone.init_cfg = dict(type='Pretrained', checkpoint='torchvision://resnet101')

train_dataloader = dict(dataset=_base_.det_train)
train_cfg = dict(max_iters=120_000)
param_scheduler = [_base_.warm_up, dict(type='MultiStepLR', by_epoch=False, milestones=[80_000])]
test_cfg = dict()
