# The paper's Table 2 on Sintel, for a checkpoint of `stages/flownetu_chairs.py`.
_base_ = 'sintel.py'

model = dict(motion=dict(_delete_=True, type='mmflowu.FlowNetU'))
