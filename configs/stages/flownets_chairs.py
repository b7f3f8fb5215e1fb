# FlowNetS on FlyingChairs: no variance, and the endpoint error as its loss.
_base_ = 'flownetu_chairs.py'

model = dict(motion=dict(variance=False))
