"""Pixel work: infrared scaling, network input and drawing."""
