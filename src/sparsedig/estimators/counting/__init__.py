"""The counting engine: plug-in information of symbols.

A set's *loss* is `rows × H(present | history, parents)` in fixed point, plus its penalty.
"""
