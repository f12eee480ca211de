"""Whole runs, their reports and comparisons."""
