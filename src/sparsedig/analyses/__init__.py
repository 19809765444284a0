"""The public functions. Each selects a specification and applies it."""
