_base_ = 'runtime.py'

model = dict(type='mmflowu.FlowModel', motion='kalman')

test_dataloader = dict(
    batch_size=1,
    num_workers=1,
    sampler=dict(type='mmflowu.VideoSampler'),
    dataset=dict(
        test_mode=True,
        pipeline=[dict(type='mmflowu.LoadFlowPair'), dict(type='mmflowu.PackFlowPair')],
    ),
)
test_evaluator = dict(type='mmflowu.FlowMetric')
test_cfg = dict()
