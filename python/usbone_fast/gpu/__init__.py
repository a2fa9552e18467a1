"""Running plans on an NVIDIA GPU. Nothing here is imported until a GPU is asked for."""
