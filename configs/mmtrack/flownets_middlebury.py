# Tests MMTracking's published FlowNetS as a flow estimator.
_base_ = '../flow/middlebury.py'

load_from = 'https://download.openmmlab.com/mmtracking/pretrained_weights/flownet_simple.pth'
model = dict(
    _delete_=True, type='mmflowu.FlowModel', motion=dict(type='mmflowu.FlowNetU', variance=False)
)
