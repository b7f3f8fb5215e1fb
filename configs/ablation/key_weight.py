# A control: in place of a gate, the key frame counts twice.
_base_ = '../demo/fgfa_flownetu.py'

custom_imports = dict(imports='mmflowu.ablation.controls')
model = dict(aggregator=dict(type='mmflowu.KeyWeightControl'))
