from typing import Annotated

import typer

from twinband.cli.options import AllowImport, Device, Infrared, Out, Visible, Weights


def predict(
    weights: Weights,
    out: Out,
    visible: Visible = None,
    infrared: Infrared = None,
    conf: Annotated[float, typer.Option(metavar="SCORE", help="The lowest score to keep.")] = 0.25,
    pictures: Annotated[bool, typer.Option(help="Draw each pair with its boxes.")] = True,
    device: Device = None,
    allow_import: AllowImport = None,
) -> None:
    """Detect objects in files or folders."""
    from twinband import api

    result = api.predict(
        visible=visible,
        infrared=infrared,
        weights=weights,
        out=out,
        conf=conf,
        pictures=pictures,
        device=device,
        allow_import=allow_import or (),
    )
    print(f"{result.objects} objects in {result.pairs} pairs: {result.detections}")
    if result.skipped:
        typer.echo(
            f"Skipped {len(result.skipped)} of {result.pairs + len(result.skipped)} pairs, as listed above.", err=True
        )
        raise typer.Exit(1)
