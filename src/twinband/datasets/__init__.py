"""Labelled data: finding a data set's parts and reading its labels."""
