# The demo's detector alone, trained as long as the video models and on the same key frames.
_base_ = 'fgfa_flownetu.py'

stages = dict(flow=None)
model = dict(motion=None, aggregator=None, window=(0, 0))
