"""Makes every automatic choice, once: from a recording to a specification."""
