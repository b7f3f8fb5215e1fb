# FlowNetU's flow, with its variance unused.
_base_ = '../demo/fgfa_flownetu.py'

model = dict(aggregator=dict(gate=False))
