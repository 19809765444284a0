"""The result of an analysis, and its JSON format."""
