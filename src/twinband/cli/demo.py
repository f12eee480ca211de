from twinband.cli.options import Device, Out, Sets, parse_settings
from twinband.cli.tables import print_scores


def demo(out: Out, device: Device = None, sets: Sets = None) -> None:
    """Train, score and predict on generated scenes."""
    from twinband import api

    run = api.demo(out, device=device, **parse_settings(sets))
    print("These scores are for synthetic scenes, none of which was trained on.")
    print_scores(run.metrics)
    print(f"Pictures: {run.folder / 'found' / 'pictures'}\nReport: {run.report}")
