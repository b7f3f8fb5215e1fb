# The demo's FGFA on FlowNetS, with no uncertainty.
_base_ = 'fgfa_flownetu.py'

stages = dict(flow=dict(config='{{fileDirname}}/stages/flownets_chairs.py'))
model = dict(motion=dict(variance=False), aggregator=dict(gate=False))
