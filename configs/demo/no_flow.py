# The demo's control: FGFA's weighted average of the frames as they lie, with no flow to align them.
_base_ = 'fgfa_flownetu.py'

stages = dict(flow=None)
model = dict(motion=None, aggregator=dict(gate=False))
