# The same for MMTracking's ResNet-50 model.
_base_ = 'fgfa_r101.py'

load_from = (
    'https://download.openmmlab.com/mmtracking/vid/fgfa/fgfa_faster_rcnn_r50_dc5_1x_imagenetvid/'
    'fgfa_faster_rcnn_r50_dc5_1x_imagenetvid_20201228_022657-f42016f3.pth'
)
model = dict(detector=dict(backbone=dict(depth=50)))
