"""Optimizers whose rate is a tensor, and which skip a step on the device. Neither makes the host wait."""

import math
from collections import defaultdict
from typing import Any, cast

import torch
from torch import Tensor, nn

from twinband.nn.network import Network
from twinband.training.settings import Settings

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_LEAST_SIDE = 16


def rate_at(step: int, steps: int, settings: Settings) -> float:
    """The share of the full learning rate: a linear warm-up, then half a cosine."""
    warm = min(1.0, (step + 1) / max(settings.warmup * steps, min(20, steps / 4), 1))
    return warm * (settings.final_lr + (1 - settings.final_lr) * (1 + math.cos(math.pi * step / steps)) / 2)


def orthogonalised(matrices: Tensor, bf16: bool = False, block: int | None = None) -> Tensor:
    """N x R x C matrices with their singular values pushed towards 1, by five Newton-Schulz steps.

    Where `block` divides the shorter side, each band of that width is treated alone. The work falls with the width.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT, bf16, block).mT
    if block and matrices.shape[1] % block == 0:
        return orthogonalised(matrices.reshape(-1, block, matrices.shape[2]), bf16).reshape(matrices.shape)
    a, b, c = _NEWTON_SCHULZ
    result = matrices / (torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True) + 1e-12)
    if bf16:
        result = result.bfloat16()
    elif matrices.shape[2] > 2 * matrices.shape[1]:
        # A wide matrix takes the same steps on its small square factor, for a third of the work. That needs float32.
        result = result.contiguous()
        gram, product = result @ result.mT, None
        for left in reversed(range(5)):
            factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
            factor.diagonal(dim1=1, dim2=2).add_(a)
            product = factor if product is None else factor @ product
            gram = factor @ gram @ factor if left else gram
        return cast(Tensor, product) @ result
    for _ in range(5):
        gram = result @ result.mT
        result = torch.baddbmm(result, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), result, beta=a)
    return result.float()


class Optimizer:
    """AdamW or SGD, both fused. With Muon (Jordan et al., 2024), weight matrices take orthogonalised momentum
    steps of the size that AdamW's have, and AdamW keeps the rest."""

    def __init__(self, network: Network, settings: Settings, bf16: bool = False) -> None:
        """With `bf16`, Muon orthogonalises in that format."""
        self.settings, self._bf16 = settings, bf16
        self.parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        device = self.parameters[0].device
        self.rate = torch.zeros((), device=device)
        groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
        self._matrices: dict[tuple[float, int, int], list[nn.Parameter]] = defaultdict(list)
        for name, parameter in network.named_parameters():
            if not parameter.requires_grad:
                continue
            parameter.grad = torch.zeros_like(parameter)
            learned = network.pretrained and name.startswith(("streams.", "trunk."))
            lr = settings.lr * (settings.backbone_lr if learned else 1)
            rows, columns = math.prod(parameter.shape[:1]), math.prod(parameter.shape[1:])
            if settings.optimizer == "muon" and min(rows, columns) >= _LEAST_SIDE and parameter.shape[1] > 1:
                self._matrices[lr, rows, columns].append(parameter)
            else:
                groups[lr, settings.weight_decay if parameter.ndim > 1 else 0].append(parameter)
        self._momenta = [torch.zeros(len(group), *key[1:], device=device) for key, group in self._matrices.items()]

        self._full_rates = [lr for lr, _ in groups]
        options: list[dict[str, Any]] = [
            {"params": group, "lr": self.rate.clone(), "weight_decay": decay} for (_, decay), group in groups.items()
        ]
        self._rates = [option["lr"] for option in options]
        self._fused: torch.optim.Optimizer
        if settings.optimizer == "sgd":
            self._fused = torch.optim.SGD(
                options, momentum=settings.momentum, nesterov=settings.momentum > 0, fused=True
            )
            for parameter in self.parameters:  # Left to itself, a skipped first step would leave these unset.
                self._fused.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        else:
            self._fused = torch.optim.AdamW(
                options, betas=(settings.momentum, 0.99), fused=True, capturable=device.type == "cuda"
            )

    @property
    def gradients(self) -> list[Tensor]:
        return [parameter.grad for parameter in self.parameters if parameter.grad is not None]

    @torch.no_grad()
    def step(self, finite: Tensor) -> None:
        """Apply the gradients at `rate`, unless `finite` is false."""
        for options, lr, full in zip(self._fused.param_groups, self._rates, self._full_rates, strict=True):
            options["lr"] = torch.mul(self.rate, full, out=lr)
        self._fused.found_inf = (~finite).float()  # type: ignore[attr-defined]
        self._fused.step()

        keep = self.settings.momentum
        for ((full, rows, columns), group), momentum in zip(self._matrices.items(), self._momenta, strict=True):
            gradient = torch.stack(
                [each.grad.reshape(rows, columns) for each in group if each.grad is not None]
            ).nan_to_num(0, 0, 0)
            momentum.lerp_(gradient, finite * (1 - keep))
            rate = self.rate * finite * full
            directions = orthogonalised(gradient.lerp(momentum, keep), self._bf16, self.settings.muon_block)
            steps = directions * (rate * 0.2 * math.sqrt(max(rows, columns)))
            torch._foreach_mul_(list(group), 1 - rate * self.settings.weight_decay)
            torch._foreach_sub_(
                list(group), [step.reshape(each.shape) for step, each in zip(steps, group, strict=True)]
            )

    def state_dict(self) -> dict[str, Any]:
        return {"fused": self._fused.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The state may come from another kind of device, so each group keeps its own way of running."""
        groups = zip(state["fused"]["param_groups"], self._fused.param_groups, strict=True)
        kept = [saved | {key: own[key] for key in own.keys() & {"capturable", "fused"}} for saved, own in groups]
        self._fused.load_state_dict(state["fused"] | {"param_groups": kept})
        for momentum, saved in zip(self._momenta, state["momenta"], strict=True):
            momentum.copy_(saved)
