"""Boxes, their overlap and suppression."""
