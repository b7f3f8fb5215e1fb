"""Pure tensor functions on flow fields.

A grid of stride s divides the frame into cells of s pixels, from the top left. A value belongs to
the centre of its cell.
"""

from mmflowu.ops.flow import flip_flow, resize_flow, transform_flow
from mmflowu.ops.sampling import cell_centres, destinations, is_inside, sample, warp

__all__ = [
    'cell_centres',
    'destinations',
    'flip_flow',
    'is_inside',
    'resize_flow',
    'sample',
    'transform_flow',
    'warp',
]
