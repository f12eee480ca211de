from copy import deepcopy

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from twinband.training.graphs import GraphedTrainer
from twinband.training.optimizer import orthogonalised

OPTIMIZERS = ["muon", "adamw", "sgd"]


def first(parts):
    return next(parts.batches.starting_at(0))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("bad_step", [0, 1])
def test_a_step_that_is_not_finite_changes_nothing(trainer, optimizer, bad_step):
    clean, hit = trainer(optimizer=optimizer), trainer(optimizer=optimizer)
    batches, size = first(clean)
    poisoned = deepcopy(batches)
    poisoned[0].augmentation.colours[0] = torch.nan
    for number in range(2):
        if number == bad_step:
            hit.step(poisoned, size)
        hit.step(batches, size)
        clean.step(batches, size)
    assert hit.trainer.totals["steps"] == 2
    for ours, theirs in (
        (hit.trainer.ema.network, clean.trainer.ema.network),
        (hit.trainer.network, clean.trainer.network),
    ):
        for name, value in ours.state_dict().items():
            assert "num_batches" in name or torch.equal(value, theirs.state_dict()[name]), name


def test_accumulating_two_batches_follows_their_mean_gradient(trainer, monkeypatch):
    monkeypatch.setattr("twinband.training.trainer._MAX_GRADIENT_NORM", torch.inf)
    parts = trainer(accumulate=2)
    parts.trainer.optimizer.rate.zero_()
    batches, size = first(parts)
    gradients = []
    for group in ([batches[0]], [batches[1]], batches):
        parts.step(group, size)
        gradients.append(torch.cat([each.flatten() for each in parts.trainer.optimizer.gradients]))
    torch.testing.assert_close(gradients[2], (gradients[0] + gradients[1]) / 2, atol=1e-4, rtol=1e-3)


def test_the_average_trails_the_network(trainer):
    parts = trainer()
    weights = []
    for _ in range(2):
        parts.step(*first(parts))
        weights.append(parts.trainer.network.head.output.weight.detach().clone())
    torch.testing.assert_close(parts.trainer.ema.network.head.output.weight, weights[0].lerp(weights[1], 20 / 21))
    assert not torch.equal(*weights)


def test_a_step_runs_in_bf16(trainer):
    parts = trainer(precision="bf16")
    parts.step(*first(parts))
    assert parts.trainer.totals["steps"] == 1


@pytest.mark.parametrize(
    "overrides",
    [
        *({"optimizer": name} for name in OPTIMIZERS),
        {"model": "dcccnet", "backbone.width": 0.125, "auxiliary.width": 8},
        {"boxes": "oriented", "merge": "ffpn", "exchanges.stage2": "dism+sism"},
    ],
    ids=str,
)
def test_a_step_never_waits_for_a_value_or_makes_a_tensor_on_the_host(trainer, overrides):
    """Either would break the CUDA graph. This holds that without a GPU."""
    seen = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            seen.add(function.overloadpacket.__name__)
            if function.overloadpacket.__name__.startswith("index") and isinstance(arguments[1], list | tuple):
                seen.update("mask" for index in arguments[1] if index is not None and index.dtype == torch.bool)
            return function(*arguments, **(options or {}))

    parts = trainer(**overrides)
    batch = first(parts)
    parts.step(*batch)
    with Watch():
        parts.step(*batch)
    assert "convolution_backward" in seen
    assert not seen & {"_local_scalar_dense", "item", "nonzero", "masked_select", "mask", "lift_fresh", "_unique2"}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_graph_learns_what_the_plain_step_does(trainer):
    plain, graphed = (trainer(device="cuda", precision="float32", optimizer="sgd", lr=1e-4, epochs=4) for _ in range(2))
    replay = GraphedTrainer(graphed.step)
    for batch in plain.batches.starting_at(0):
        plain.step(*batch)
        replay(*batch)
    torch.testing.assert_close(graphed.trainer.totals, plain.trainer.totals, atol=0, rtol=0.02)


@pytest.mark.parametrize("shape", [(24, 40), (24, 60), (60, 24)])
def test_orthogonalising_approaches_the_polar_factor(shape):
    matrices = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    inner = left.mT @ orthogonalised(matrices) @ right.mT
    values = inner.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(inner, values.diag_embed(), atol=1e-3, rtol=0)
    assert 0.6 < values.min() <= values.max() < 1.25


def test_a_block_orthogonalises_each_band_of_the_shorter_side_alone():
    matrices = torch.randn(2, 32, 80, generator=torch.Generator().manual_seed(0))
    bands = torch.cat([orthogonalised(band) for band in matrices.chunk(2, dim=1)], dim=1)
    torch.testing.assert_close(orthogonalised(matrices, block=16), bands, atol=1e-4, rtol=0)
    torch.testing.assert_close(orthogonalised(matrices.mT, block=16), bands.mT, atol=1e-4, rtol=0)
    torch.testing.assert_close(orthogonalised(matrices, block=20), orthogonalised(matrices))


def test_streaming_serves_the_same_batches_as_memory(trainer):
    held, streamed = trainer().batches, trainer(memory=1e-6).batches
    assert (held.store.streaming, streamed.store.streaming) == (False, True)
    torch.testing.assert_close(list(held.starting_at(0)), list(streamed.starting_at(0)), atol=0, rtol=0)
