from pathlib import Path
from typing import Annotated

import typer

from twinband.cli.options import Device, Out, Weights


def predict(
    weights: Weights,
    out: Out,
    visible: Annotated[Path | None, typer.Option(metavar="PATH", help="A visible image, or a folder of them.")] = None,
    infrared: Annotated[
        Path | None, typer.Option(metavar="PATH", help="An infrared image, or a folder of them.")
    ] = None,
    conf: Annotated[float, typer.Option(metavar="SCORE", help="The lowest score to keep.")] = 0.25,
    pictures: Annotated[bool, typer.Option(help="Draw each pair with its boxes.")] = True,
    device: Device = None,
) -> None:
    """Detect objects in files or folders."""
    from twinband import api

    result = api.predict(
        visible=visible, infrared=infrared, weights=weights, out=out, conf=conf, pictures=pictures, device=device
    )
    print(f"{result.objects} objects in {result.pairs} pairs: {result.detections}")
    if result.skipped:
        typer.echo(
            f"Skipped {len(result.skipped)} of {result.pairs + len(result.skipped)} pairs, as listed above.", err=True
        )
        raise typer.Exit(1)
