"""The trained weights that a run is fine-tuned from."""

from dataclasses import replace
from typing import NamedTuple

from twinband.core.errors import TwinbandError
from twinband.core.spec import ModelSpec
from twinband.core.starter import weights_file
from twinband.nn.checkpoint import load_weights
from twinband.nn.network import Network
from twinband.training.recipes import Recipe

_KEPT = ("backbone", "exchanges", "merge", "join", "neck", "enhance")


class Start(NamedTuple):
    network: Network
    spec: ModelSpec
    recipe: Recipe
    """With what it left to the data settled as the weights have it."""


def load_start(recipe: Recipe) -> Start | None:
    """A plug-in that the recipe itself names may be imported."""
    if recipe.settings.weights is None:
        return None
    path, wanted = weights_file(recipe.settings.weights, needs_torch=True), recipe.architecture
    network, spec = load_weights(path, wanted.plug_ins)
    trained = spec.architecture
    for key in (*_KEPT, *(() if wanted.finest == "auto" else ("finest",))):
        if getattr(trained, key) != getattr(wanted, key):
            raise TwinbandError(
                f"{path}: was trained as {spec.name}, whose `{key}` differs from this recipe's. "
                "Give the --model and the network settings that it was trained with, as its run.json lists them."
            )
    cameras = trained.cameras if wanted.cameras == "both" else wanted.cameras
    if trained.cameras not in ("both", cameras):
        raise TwinbandError(f"{path}: has the {trained.cameras} stream only. Start from other weights.")
    mirror = wanted.mirror and trained.head.name == wanted.head.name
    design = wanted.model_copy(
        update={"finest": trained.finest, "cameras": cameras, "head": trained.head, "mirror": mirror}
    )
    return Start(network, spec, replace(recipe, architecture=design))
