"""Hugging Face's ``facebook/detr-resnet-50``, as weights of MMDetection's own DETR."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor

CONFIG = 'detr/detr_r50_8xb2-150e_coco.py'  # Among MMDetection's configs.
WEIGHTS = 'facebook/detr-resnet-50/resolve/main/model.safetensors'  # On the hub.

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


def convert_detr(original: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Rename the weights, join each attention's projections, and keep COCO's 80 classes."""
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
