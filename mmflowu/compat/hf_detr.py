"""Hugging Face's ``facebook/detr-resnet-50``, as weights of MMDetection's own DETR."""

import os
import re

import torch
from torch import Tensor

from mmflowu.compat.checkpoints import load_checkpoint

DETR_CONFIG = 'mmdet::detr/detr_r50_8xb2-150e_coco.py'
_FILE = 'facebook/detr-resnet-50/resolve/1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b/model.safetensors'
_SHA256 = '830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81'

# The original has an output for each COCO category id, and a last one for the background. These ids
# have no class, and were never a target.
_UNUSED_IDS = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_RENAMES = (
    (r'^model\.', ''),
    (r'^backbone\.conv_encoder\.model', 'backbone'),
    (r'^input_projection', 'neck.convs.0.conv'),
    (r'^query_position_embeddings', 'query_embedding'),
    (r'^decoder\.layernorm', 'decoder.post_norm'),
    (r'self_attn_layer_norm', 'norms.0'),
    (r'encoder_attn_layer_norm', 'norms.1'),
    (r'^(encoder.*)final_layer_norm', r'\1norms.1'),
    (r'^(decoder.*)final_layer_norm', r'\1norms.2'),
    (r'self_attn\.', 'self_attn.attn.'),
    (r'encoder_attn\.', 'cross_attn.attn.'),
    (r'fc1', 'ffn.layers.0.0'),
    (r'fc2', 'ffn.layers.1'),
    (r'^class_labels_classifier', 'bbox_head.fc_cls'),
    (r'^bbox_predictor\.layers\.0', 'bbox_head.reg_ffn.layers.0.0'),
    (r'^bbox_predictor\.layers\.1', 'bbox_head.reg_ffn.layers.1'),
    (r'^bbox_predictor\.layers\.2', 'bbox_head.fc_reg'),
)


def detr_weights() -> dict[str, Tensor]:
    """Fetch the weights once, rename them, join the projections, and keep COCO's 80 classes."""
    hub = os.environ.get('HF_ENDPOINT', 'https://huggingface.co').rstrip('/')
    original = load_checkpoint(f'{hub}/{_FILE}#sha256={_SHA256}')
    weights = {}
    for name, value in original.items():
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        if name.startswith('bbox_head.fc_cls'):
            value = value[[row for row in range(len(value)) if row not in _UNUSED_IDS]]
        weights[name] = value
    for name in [name for name in weights if '.q_proj.' in name]:
        parts = [weights.pop(name.replace('q_proj', f'{part}_proj')) for part in 'qkv']
        weights[name.replace('q_proj.', 'in_proj_')] = torch.cat(parts)
    return weights
