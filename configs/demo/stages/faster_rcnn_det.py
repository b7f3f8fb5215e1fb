# The demo's phase 1, on generated still images.
_base_ = '../_base_/detection.py'

model = _base_.detector
model.backbone.norm_eval = False  # It starts from random weights, with no statistics to keep.

train_dataloader = dict(dataset=dict(type='mmflowu.ImageNetDET'))
train_cfg = dict(type='mmflowu.TrainLoop', max_iters=1200, global_batch_size=8)
