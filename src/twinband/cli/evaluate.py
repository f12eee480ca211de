from pathlib import Path
from typing import Annotated

import typer

from twinband.cli.options import AllowImport, Data, Device, Json, SplitName
from twinband.cli.tables import print_scores


def evaluate(
    data: Data,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="A model.safetensors to run and score.")] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="PATH", help="COCO or DOTA results, or a detections.jsonl.")
    ] = None,
    split: SplitName = "val",
    protocol: Annotated[str, typer.Option(metavar="NAME", help="coco, voc, voc07, yolov5 or yolov5-early.")] = "coco",
    horizontal: Annotated[
        bool, typer.Option("--horizontal", help="Score oriented boxes by the boxes around them.")
    ] = False,
    json: Json = None,
    device: Device = None,
    allow_import: AllowImport = None,
) -> None:
    """Score weights or predictions on a data set."""
    from twinband import api

    print_scores(
        api.evaluate(
            data,
            weights,
            predictions=predictions,
            split=split,
            protocol=protocol,
            horizontal=horizontal,
            json=json,
            device=device,
            allow_import=allow_import or (),
        )
    )
