# Tests a flow preset on Middlebury. Choose it with `--cfg-options model.motion=NAME`.
_base_ = '../_base_/flow_test.py'

data_root = 'data/Middlebury'
test_dataloader = dict(dataset=dict(type='mmflowu.Middlebury', data_root=data_root))
