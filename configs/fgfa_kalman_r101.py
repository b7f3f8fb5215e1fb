# The paper's detector and gate on the Kalman flow, which needs no flow training.
_base_ = 'fgfa_flownetu_r101.py'

stages = dict(flow=None)
model = dict(motion=dict(_delete_=True, type='mmflowu.KalmanFlow', stride=8, iterations=1))
