train_cfg = dict(type='mmflowu.TrainLoop', global_batch_size=4)
auto_scale_lr = dict(enable=False, base_batch_size=4)
optim_wrapper = dict(
    optimizer=dict(type='SGD', lr=1e-3, momentum=0.9, weight_decay=1e-4),
    clip_grad=dict(max_norm=35),
)
warm_up = dict(type='LinearLR', by_epoch=False, start_factor=1 / 3, end=500)
