"""Find the k directed links that best explain a multivariate time series."""
