default_scope = 'mmdet'
randomness = dict(seed=0)

default_hooks = dict(
    logger=dict(type='LoggerHook', interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type='mmflowu.CheckpointHook', interval=2500, max_keep_ckpts=2),
)
log_processor = dict(
    by_epoch=False, window_size=50, mean_pattern=r'.*(loss|time|epe|acc|gate|flow_std|key_weight)'
)
vis_backends = [dict(type='LocalVisBackend')]

env_cfg = dict(
    mp_cfg=dict(mp_start_method='fork', opencv_num_threads=0), dist_cfg=dict(backend='nccl')
)
