"""The fitted model of a network: an equation for each target, and what follows from them.

`estimation` fits the equations when they are first asked for, and `storage` reads them from a file.
`model` has the public methods, which the other modules answer.
"""
