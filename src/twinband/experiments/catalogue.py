"""The list of built-in models."""

from typing import Any

from twinband.core.errors import TwinbandError
from twinband.core.spec import MAX_CLASSES, ModelSpec
from twinband.nn.build import build_network, count_parameters
from twinband.training.recipes import BUILT_IN, load_recipe


def catalogue(classes: int) -> dict[str, dict[str, Any]]:
    if not 1 <= classes <= MAX_CLASSES:
        raise TwinbandError(f"classes is {classes}. Give a number from 1 to {MAX_CLASSES:,}.")
    entries = {}
    for name in BUILT_IN:
        recipe = load_recipe(name)
        spec = ModelSpec(
            name=name, classes=tuple(map(str, range(classes))), size=(512, 640), architecture=recipe.architecture
        )
        entries[name] = {"parameters": count_parameters(build_network(spec)), "description": recipe.description}
    return entries
