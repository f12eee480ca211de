import pytest
import safetensors.torch
import torch

from twinband import TwinbandError
from twinband.nn.checkpoint import load_weights, save_weights


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "damaged"),
        (lambda whole: whole[:-100], "damaged"),
        (lambda whole: whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], "damaged"),
        (lambda whole: whole.replace(b'format_version\\": 1', b'format_version\\": 9'), "newer twinband"),
        (lambda whole: whole.replace(b"light-pan", b"light-pot"), "damaged"),
        (lambda whole: safetensors.torch.save({"a": torch.zeros(1)}), "not twinband weights"),
    ],
)
def test_a_damaged_file_is_named(run, tmp_path, damage, cause):
    (tmp_path / "bad.safetensors").write_bytes(damage(run.weights.read_bytes()))
    with pytest.raises(TwinbandError, match=f"bad.safetensors: .*{cause}"):
        load_weights(tmp_path / "bad.safetensors")


def test_weights_that_are_not_finite_never_replace_good_ones(make, tmp_path):
    network, spec = make()
    save_weights(tmp_path / "model.safetensors", network, spec)
    good = (tmp_path / "model.safetensors").read_bytes()
    next(network.parameters()).data[0] = torch.nan
    with pytest.raises(TwinbandError, match="not finite"):
        save_weights(tmp_path / "model.safetensors", network, spec)
    assert (tmp_path / "model.safetensors").read_bytes() == good
