"""Reading recordings: images, folders, arrays, video, DICOM, and PLUS and Slicer sequences."""

from .reader import read
from .recording import Frames, Recording

__all__ = ["Frames", "Recording", "read"]
