# Tests a flow preset on Sintel. Choose it with `--cfg-options model.motion=NAME`.
_base_ = '../_base_/flow_test.py'

data_root = 'data/Sintel'
test_dataloader = dict(dataset=dict(type='mmflowu.Sintel', data_root=data_root, passes='clean'))
