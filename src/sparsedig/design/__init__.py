"""The columns of each target's model: terms, nuisance columns and row weights."""
