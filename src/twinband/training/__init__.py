"""The training path."""
