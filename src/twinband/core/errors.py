"""The one error type for mistakes that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` imports this file, and must stay quick.
    from pydantic import ValidationError

_EXTRAS = {
    "train": (
        "torch",
        "timm",
        "safetensors",
        "matplotlib",
        "tensorboard",
        "jinja2",
        "filelock",
        "sklearn",
        "onnxscript",
    ),
    "geo": ("rasterio",),
    "ray": ("ray",),
    "serve": ("fastapi", "fastapi_offline", "python_multipart", "uvicorn"),
}


class TwinbandError(Exception):
    """A problem with the user's files or settings. The message names the file, the cause and the next step."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> TwinbandError:
    """The error for a name that is not one of `choices`."""
    valid = sorted(choices)
    close = get_close_matches(name, valid, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return TwinbandError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(valid) or '(there are none)'}.")


def require_extra(extra: str, subject: str = "This") -> None:
    if missing := [name for name in _EXTRAS[extra] if not find_spec(name)]:
        raise TwinbandError(
            f"{subject} needs twinband's `{extra}` extra ({missing[0]} is missing). "
            f"From a clone: pip install '.[{extra}]'"
        )


def first_fault(error: "ValidationError") -> str:
    """A validation error as one clause: where, what was expected, and what was found."""
    fault = error.errors()[0]
    place = ".".join(str(step) for step in fault["loc"])
    found = f" (got {fault['input']!r:.60})" if isinstance(fault["input"], str | int | float) else ""
    return f"{place}{': ' if place else ''}{fault['msg'].removeprefix('Value error, ')}{found}"
