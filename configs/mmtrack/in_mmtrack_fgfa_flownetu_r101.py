# MMTracking's own FGFA config, turned into FlowNetU-FGFA. It runs in MMTracking's scripts:
#     mmflowu launch mmtrack::train.py THIS_FILE
_base_ = 'mmtrack::vid/fgfa/fgfa_faster-rcnn_r101-dc5_8xb1-7e_imagenetvid.py'

model = dict(
    type='mmflowu.TrackFGFA',
    # It starts from MMTracking's FlowNetS, and learns its variance from the detection loss.
    motion=dict(
        _delete_=True, type='mmflowu.FlowNetU', downscale=2, init_cfg=_base_.model.motion.init_cfg
    ),
    aggregator=dict(type='mmflowu.UncertaintyAggregator'),
)
val_evaluator = test_evaluator = [_base_.val_evaluator, dict(type='mmflowu.VIDMetric')]
