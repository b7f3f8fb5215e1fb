# Phase 1 on the key frames of ImageNet VID, each taken as a still image.
_base_ = 'faster_rcnn_r101_det.py'

train_dataloader = dict(dataset=_base_.vid_train)
