# Tests a flow preset on KITTI. Choose it with `--cfg-options model.motion=NAME`.
_base_ = '../_base_/flow_test.py'

data_root = 'data/KITTI'
test_dataloader = dict(dataset=dict(type='mmflowu.KITTI', data_root=data_root))
