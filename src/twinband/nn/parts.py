"""The parts that a recipe can name. A part's options are the keyword-only parameters of its constructor."""

import inspect
from typing import Any

from pydantic import TypeAdapter, ValidationError

from twinband.core.errors import TwinbandError, first_fault, unknown
from twinband.core.spec import Part
from twinband.nn.backbones.timm_models import timm_backbone
from twinband.nn.fusion.simple import Add, Concat, Gate
from twinband.nn.heads.anchor_free import AnchorFreeHead
from twinband.nn.necks.light_pan import LightPan

PARTS: dict[str, dict[str, Any]] = {
    "backbone": {"timm": timm_backbone},
    "exchange": {},
    "merge": {"add": Add, "concat": Concat, "gate": Gate},
    "neck": {"light-pan": LightPan},
    "head": {"anchor-free": AnchorFreeHead},
    "auxiliary": {},
}


def make_part(kind: str, part: Part, *given: Any) -> Any:
    """Construct a part from what the network gives it and the recipe's options, which are checked first."""
    if part.name not in PARTS[kind]:
        raise unknown(kind, part.name, PARTS[kind])
    constructor = PARTS[kind][part.name]
    parameters = inspect.signature(constructor, eval_str=True).parameters
    known = {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}
    options = {}
    for name, value in part.options.items():
        if name not in known:
            raise unknown(f"option of the {kind} {part.name},", name, known)
        wanted = known[name].annotation
        try:
            options[name] = value if wanted is inspect.Parameter.empty else TypeAdapter(wanted).validate_python(value)
        except ValidationError as error:
            raise TwinbandError(f"{kind}.{name}: {first_fault(error)}. Correct that option.") from error
    for name, each in known.items():
        if each.default is each.empty and name not in options:
            raise TwinbandError(f"The {kind} {part.name} needs the option '{name}'. Add it to the recipe.")
    return constructor(*given, **options)
