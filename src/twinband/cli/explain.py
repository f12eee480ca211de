from pathlib import Path
from typing import Annotated

import typer

from twinband.cli.options import AllowImport, Device, Infrared, Out, SplitName, Visible


def explain(
    weights: Annotated[list[Path], typer.Option(metavar="FILE", help="A model.safetensors. Repeat for more.")],
    out: Out,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A labelled data set, in place of images.")
    ] = None,
    visible: Visible = None,
    infrared: Infrared = None,
    split: SplitName = "val",
    pairs: Annotated[int, typer.Option(metavar="N", help="How many pairs to show.")] = 4,
    device: Device = None,
    allow_import: AllowImport = None,
) -> None:
    """Draw heat maps, embeddings and each camera's detections."""
    from twinband import api

    page = api.explain(
        data,
        weights=weights,
        out=out,
        visible=visible,
        infrared=infrared,
        split=split,
        pairs=pairs,
        device=device,
        allow_import=allow_import or (),
    )
    print(f"Page: {page}")
