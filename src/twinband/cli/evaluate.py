from typing import Annotated

import typer

from twinband.cli.options import AllowImport, Data, Device, Json, SplitName, Weights
from twinband.cli.tables import print_scores
from twinband.core.errors import unknown


def evaluate(
    data: Data,
    weights: Weights,
    split: SplitName = "val",
    protocol: Annotated[str, typer.Option(metavar="NAME", help="How to score.")] = "coco",
    json: Json = None,
    device: Device = None,
    allow_import: AllowImport = None,
) -> None:
    """Score weights on a data set."""
    from twinband import api

    if protocol.lower() != "coco":
        raise unknown("protocol", protocol, ["coco"])
    print_scores(api.evaluate(data, weights, split=split, json=json, device=device, allow_import=allow_import or ()))
