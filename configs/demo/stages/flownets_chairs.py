# The demo's FlowNetS.
_base_ = 'flownetu_chairs.py'

model = dict(motion=dict(variance=False))
