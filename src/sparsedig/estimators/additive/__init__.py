"""Logistic and Poisson regression, in which the effects of a target's parents add up."""
