"""Self-contained HTML pages. Everything put into one is escaped, and pictures are embedded."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from twinband.io.atomic import write_text
from twinband.io.images import data_url

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("twinband.experiments"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.filters["percent"] = lambda value: "-" if value is None else f"{100 * value:.1f}"


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, _TEMPLATES.get_template(template).render(**values))


@contextmanager
def plotting() -> Iterator[None]:
    """Draw and embed figures in here. Class names with `$` stay text, and the browser supplies the glyphs."""
    style = {
        "text.parse_math": False,
        "svg.fonttype": "none",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 9,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_figure(width: float = 5.0, height: float = 3.4) -> Figure:
    return Figure((width, height), layout="constrained")


def embed_figure(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return data_url("image/svg+xml", buffer.getvalue())
