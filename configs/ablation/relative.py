# The gate that sets the frames against one another.
_base_ = '../demo/fgfa_flownetu.py'

model = dict(aggregator=dict(type='mmflowu.RelativeAggregator'))
