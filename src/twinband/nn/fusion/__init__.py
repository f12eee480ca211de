"""Modules that join the two cameras' features."""
