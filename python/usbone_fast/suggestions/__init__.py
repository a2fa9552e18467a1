"""Choosing the frames that are worth labelling, and writing them for a labelling tool."""

from .choosing import Candidate, choose
from .folder import check_no_labels, write_frames
from .survey import survey

__all__ = ["Candidate", "check_no_labels", "choose", "survey", "write_frames"]
