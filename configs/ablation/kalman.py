# The paper's gate on a flow that needs no training.
_base_ = '../demo/fgfa_flownetu.py'

stages = dict(flow=None)
model = dict(motion='kalman-fast')
