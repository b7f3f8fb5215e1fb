# The paper's Table 2 on Middlebury, for a checkpoint of `stages/flownetu_chairs.py`.
_base_ = 'middlebury.py'

model = dict(motion=dict(_delete_=True, type='mmflowu.FlowNetU'))
