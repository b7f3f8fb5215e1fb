# The detector alone, trained as long as the video models and on the same key frames.
_base_ = 'fgfa_flownetu_r101.py'

stages = dict(flow=None)
model = dict(motion=None, aggregator=None, window=(0, 0))
