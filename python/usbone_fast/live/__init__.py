"""Segmenting a live OpenIGTLink stream."""
