"""The lines of detections.jsonl."""

import json

from twinband.core.detections import Detections


def result_line(name: str, found: Detections) -> str:
    columns = (
        found.labels,
        found.scores.round(5).tolist(),
        found.xyxy.round(2).tolist(),
        found.corners.round(2).tolist(),
    )
    detections = [
        dict(zip(("label", "score", "xyxy", "corners"), row, strict=True)) for row in zip(*columns, strict=True)
    ]
    height, width = found.size
    return json.dumps({"name": name, "width": width, "height": height, "frame": found.frame, "detections": detections})
