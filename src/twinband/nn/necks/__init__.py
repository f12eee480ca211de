"""Modules that mix feature maps across scales."""
