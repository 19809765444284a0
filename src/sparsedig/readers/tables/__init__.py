"""Tables of labelled columns: text, sheets and frames."""
