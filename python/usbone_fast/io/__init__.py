"""Reading recordings: images, folders, arrays, video, DICOM, and PLUS and Slicer sequences."""

from .placement import Placement
from .reader import read
from .recording import Frames, Recording

__all__ = ["Frames", "Placement", "Recording", "read"]
