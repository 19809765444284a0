"""The covariance engine: Gaussian information of blocks of columns, from one Gram matrix.

A set's *loss* is the determinant of the target's residual covariance, inflated by its penalty.
"""
