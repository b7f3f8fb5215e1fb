"""Video object detection that knows how far to trust its optical flow."""

from mmflowu.compat.bridge import install_bridge

__version__ = '0.1.0'

install_bridge()
