"""From images to detections, whatever runs the network."""
