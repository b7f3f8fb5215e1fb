# The paper's baseline: FGFA on FlowNetS, with no uncertainty.
_base_ = 'fgfa_flownetu_r101.py'

stages = dict(flow=dict(config='{{fileDirname}}/stages/flownets_chairs.py'))
model = dict(motion=dict(variance=False), aggregator=dict(gate=False))
