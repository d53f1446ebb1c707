"""Uploaded files of items and of earlier reads, and the jobs that bring them in."""
