"""Reading frames from files."""

from .images import find_images, read_frames, read_image

__all__ = ["find_images", "read_frames", "read_image"]
