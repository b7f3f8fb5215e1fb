# The paper's system with the relative gate, the best recipe of docs/ablation.md.
_base_ = 'fgfa_flownetu_r101.py'

model = dict(aggregator=dict(type='mmflowu.RelativeAggregator', temperature=1.0))
