Collections:
  - Name: FlowNetU-FGFA
    Paper:
      Title: 'FlowNetU: Accurate Uncertainty Estimation of Optical Flow for Video Object Detection'
    Metadata:
      Training Data: [FlyingChairs, ImageNet DET, ImageNet VID]
  - Name: MMTracking's FGFA
    Metadata:
      Training Data: [ImageNet DET, ImageNet VID]

Models:
  - Name: fgfa_flownetu_r101
    In Collection: FlowNetU-FGFA
    Config: configs/fgfa_flownetu_r101.py
  - Name: fgfa_relative_r101
    In Collection: FlowNetU-FGFA
    Config: configs/fgfa_relative_r101.py
  - Name: fgfa_flownets_r101
    In Collection: FlowNetU-FGFA
    Config: configs/fgfa_flownets_r101.py
  - Name: fgfa_kalman_r101
    In Collection: FlowNetU-FGFA
    Config: configs/fgfa_kalman_r101.py
  - Name: mmtrack_fgfa_r50
    In Collection: MMTracking's FGFA
    Config: configs/mmtrack/fgfa_r50.py
    Weights: https://download.openmmlab.com/mmtracking/vid/fgfa/fgfa_faster_rcnn_r50_dc5_1x_imagenetvid/fgfa_faster_rcnn_r50_dc5_1x_imagenetvid_20201228_022657-f42016f3.pth
  - Name: mmtrack_fgfa_r101
    In Collection: MMTracking's FGFA
    Config: configs/mmtrack/fgfa_r101.py
    Weights: https://download.openmmlab.com/mmtracking/vid/fgfa/fgfa_faster_rcnn_r101_dc5_1x_imagenetvid/fgfa_faster_rcnn_r101_dc5_1x_imagenetvid_20201219_011831-9c9d8183.pth
