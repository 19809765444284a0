"""The counting engine's exhaustive search on an NVIDIA GPU.

A set is a *prefix* and a pair of later sources. A *job* is the rows in which the prefix's last
source has one of its rarer symbols, or all rows. Four kernels sort each job's rows, pack them
into bit planes, count every pair of planes, and turn the counts into the CPU's own exact losses.
"""
