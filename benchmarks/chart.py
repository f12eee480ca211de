"""The chart of accuracy against latency."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter


def draw_chart(path: Path, seconds: Mapping[str, float], scores: Mapping[str, Mapping[str, float]]) -> None:
    """A model with scores is a point. One without, such as an untrained peer, is a line at its latency."""
    figure = Figure((9, 3.6), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), ("AP50", "AP"), strict=True):
        for name, time in seconds.items():
            if name in scores:
                axes.plot(1000 * time, 100 * scores[name][metric], "o", label=name)
            else:
                axes.axvline(1000 * time, color="grey", linestyle=":")
                axes.text(
                    1000 * time, 0.02, name, transform=axes.get_xaxis_transform(), rotation=90, ha="right", color="grey"
                )
        axes.set(xscale="log", xlabel="The network alone, ms (log scale)", ylabel=metric)
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.set_xticks(
            [tick for tick in (1, 2, 5, 10, 20, 30, 50, 100, 200, 500) if tick / 1000 <= max(seconds.values())]
        )
        axes.set_xlim(800 * min(seconds.values()), 1200 * max(seconds.values()))
        axes.margins(y=0.4)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)
