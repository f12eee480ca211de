from typing import Annotated

import typer

from twinband.cli.options import Data, Device, Epochs, Model, Out, Resume, Sets, parse_settings
from twinband.cli.tables import print_scores


def train(
    data: Data,
    out: Out,
    model: Model = "twin-n",
    epochs: Epochs = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes all randomness. Default: 0.")] = None,
    device: Device = None,
    sets: Sets = None,
    resume: Resume = False,
) -> None:
    """Train a model, score it and write a report."""
    from twinband import api

    settings = parse_settings(sets, epochs=epochs, seed=seed)
    run = api.train(data, out=out, model=model, device=device, resume=resume, **settings)
    print_scores(run.metrics)
    print(f"Weights: {run.weights}\nReport: {run.report}")
