import pytest
import torch

from twinband import Merge, TwinbandError, check_fusion
from twinband.nn.parts import PARTS


@pytest.mark.parametrize("cls", [*PARTS["merge"].values(), *PARTS["exchange"].values()])
def test_every_built_in_keeps_the_contract(cls):
    assert check_fusion(cls) is None


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"fuse": lambda _, a, b: torch.cat([a, b], 1)}, r"shapes check .* gives \(2, 64, 8, 8\)"),
        ({"fuse": lambda _, a, b: a + b.mT}, r"shapes check on maps of \(3, 96, 15, 20\)"),
        ({"fuse": lambda _, a, b: a + b.detach()}, "no finite gradient reaches the infrared stream"),
        ({"fuse": lambda _, a, b: a * b}, "without the visible camera, its output is zero"),
        ({"forward": lambda _, a, b, present: a + b}, "depends on the visible map"),
        ({"fuse": lambda _, a, b: (a + b).exp()}, "not finite in torch.float16"),
    ],
)
def test_a_fault_is_named(methods, cause):
    with pytest.raises(TwinbandError, match=cause):
        check_fusion(type("Faulty", (Merge,), methods))
