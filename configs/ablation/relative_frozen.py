# The same, with the flow network kept as its own stage left it, so its variance stays calibrated.
_base_ = 'relative.py'

model = dict(freeze_motion=True)
