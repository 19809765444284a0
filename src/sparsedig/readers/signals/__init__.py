"""Sampled series: arrays, the objects of other libraries, and their files."""
