# FlowNetU-FGFA for people without ImageNet DET: phase 1 trains on VID's key frames.
_base_ = 'fgfa_flownetu_r101.py'

stages = dict(phase1=dict(config='{{fileDirname}}/stages/faster_rcnn_r101_vid.py'))
