"""Reading recordings (images, arrays, video, DICOM, PLUS and Slicer sequences), and meshes."""

from .meshes import read_mesh, write_mesh
from .placement import Placement
from .reader import read
from .recording import Frames, Recording

__all__ = ["Frames", "Placement", "Recording", "read", "read_mesh", "write_mesh"]
