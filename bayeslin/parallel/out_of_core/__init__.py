"""Fits that sum over the partitions of data larger than memory."""
