"""Feature extractors, cut into four stages."""
