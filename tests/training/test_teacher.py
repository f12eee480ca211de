import json

import pytest
import torch

import twinband
from twinband import TwinbandError
from twinband.nn.heads.anchor_free import AnchorFreeHead
from twinband.nn.heads.base import HeadInputs, Targets


@pytest.mark.parametrize("oriented", [False, True])
def test_the_teachers_term_is_torchs_divergence_plus_the_errors_of_sure_boxes(oriented):
    torch.manual_seed(0)
    head, maps = AnchorFreeHead(HeadInputs([8], [8], 2, oriented), width=8), [torch.randn(1, 8, 4, 4)]
    boxes, logits = (each.detach() for each in head(maps))
    nothing = Targets(torch.zeros(1, 1, 5), torch.full((1, 1), -1))

    def term(boxes, scores):
        return head.loss(maps, nothing._replace(taught=(boxes[..., :5], scores)))["teacher"].item()

    unsure, moved = torch.rand_like(logits) * 0.04, boxes + torch.tensor([6, *[0] * (boxes.shape[-1] - 1)])
    pair = torch.distributions.Bernoulli(unsure), torch.distributions.Bernoulli(logits=logits)
    assert term(moved, unsure) == pytest.approx(2 * torch.distributions.kl_divergence(*pair).sum().item(), rel=1e-3)
    assert term(moved, unsure + 0.5) > term(boxes, unsure + 0.5) + 1


def test_a_run_learns_from_a_teacher_and_refuses_one_with_other_cells(scenes, quick, run, tmp_path):
    with pytest.raises(TwinbandError, match="has finest 8, but this run has 4"):
        twinband.train(scenes, out=tmp_path, teacher=run.weights, **quick | {"finest": 4})
    twinband.train(scenes, out=tmp_path, teacher=run.weights, **quick | {"epochs": 1})
    assert json.loads((tmp_path / "log.jsonl").read_text())["loss/teacher"] > 0
