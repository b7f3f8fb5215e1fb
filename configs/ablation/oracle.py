# For testing only, with the weights of the paper's gate: the gate sees the flow's true error.
_base_ = '../demo/fgfa_flownetu.py'

custom_imports = dict(imports='mmflowu.ablation.controls')
model = dict(
    motion=dict(type='mmflowu.TrueErrorOracle', data_root=_base_.data_root, split='val'),
    aggregator=dict(temperature=3.0),
)
