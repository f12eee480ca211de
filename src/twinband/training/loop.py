"""The training loop."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from twinband.core.errors import TwinbandError
from twinband.io.progress import Progress
from twinband.nn import processes
from twinband.nn.network import Network
from twinband.training.allocator import keep_freed_memory
from twinband.training.batches import Batches
from twinband.training.graphs import GraphedStep
from twinband.training.optimizer import rate_at
from twinband.training.run_folder import RunFolder
from twinband.training.step import Step

Epoch = dict[str, Any]
"""A line of log.jsonl."""


def fit(
    step: Step, batches: Batches, folder: RunFolder, validate: Callable[[Network], dict[str, float]], progress: Progress
) -> list[Epoch]:
    """Train to the last step, from the folder's resume state if it has one. The result is `step.average`."""
    settings, on_gpu = step.settings, step.device.type == "cuda"
    first, seconds = 0, 0.0
    history: list[Epoch] = []
    if state := processes.by_first(folder.load_state):
        step.load_state_dict(state["step"])
        first, seconds, history = state["done"], state["seconds"], state["history"]
    writer = processes.rank() == 0
    if writer:
        folder.write_log(history)
    if not on_gpu:
        keep_freed_memory()
    graphed = on_gpu and settings.cuda_graph and step.network.head.fixed_shapes and processes.count() == 1

    with (
        torch.cuda.device(step.device) if on_gpu else nullcontext(),
        torch.backends.cudnn.flags(enabled=True, benchmark=True),
        SummaryWriter(folder.tensorboard, purge_step=len(history) + 1) if writer else nullcontext() as board,
        progress.task("Training", batches.steps, first) as task,
    ):
        run = GraphedStep(step) if graphed else step
        saved = mark = time.monotonic()
        for number, (batch, size) in enumerate(batches.starting_at(first), start=first):
            rate = rate_at(number, batches.steps, settings)
            step.optimizer.rate.fill_(rate)
            if not graphed:  # For parts that draw at random, such as a two-stage head's sampler.
                torch.manual_seed((settings.seed * batches.steps + number) * processes.count() + processes.rank())
            run(batch, size)
            task.advance()

            if (number + 1) % batches.steps_per_epoch == 0:
                epoch = {"epoch": len(history) + 1, "lr": rate * settings.lr} | _close_epoch(step, batches, folder)
                seconds += time.monotonic() - mark
                epoch |= {
                    "seconds": seconds,
                    "pairs_per_second": batches.steps_per_epoch * batches.pairs_per_step / seconds,
                }
                if settings.val_every and epoch["epoch"] % settings.val_every == 0 and epoch["epoch"] < settings.epochs:
                    epoch |= validate(step.average)
                history.append(epoch)
                if board:
                    _record(epoch, folder, board)
                scores = f", AP50 {epoch['AP50']:.3f}" if "AP50" in epoch else ""
                task.note(f"epoch {epoch['epoch']}/{settings.epochs}, loss {epoch['loss']:.3f}{scores}")
                seconds, mark = 0.0, time.monotonic()
            if writer and (time.monotonic() - saved >= settings.save_seconds or number + 1 == batches.steps):
                spent = seconds + time.monotonic() - mark
                folder.save_state({"step": step.state_dict(), "done": number + 1, "seconds": spent, "history": history})
                saved = time.monotonic()
    return history


def _close_epoch(step: Step, batches: Batches, folder: RunFolder) -> Epoch:
    """The epoch's mean losses. This is the one place where the host waits for the device."""
    totals = {name: total.item() for name, total in step.totals.items()}
    counted = totals.pop("steps")
    if not counted:
        raise TwinbandError(
            f"{folder.path}: the loss was not finite in any step of an epoch, so training stopped. Those steps changed "
            "nothing. Start a new run with a lower lr, or with --set precision=float32."
        )
    torch._foreach_zero_(list(step.totals.values()))
    terms = {f"loss/{name}": total / counted for name, total in totals.items()}
    return {"loss": sum(terms.values()), **terms, "skipped_steps": batches.steps_per_epoch - int(counted)}


def _record(epoch: Epoch, folder: RunFolder, board: SummaryWriter) -> None:
    folder.append_log(epoch)
    for name, value in epoch.items():
        if name != "epoch":
            board.add_scalar(name, value, epoch["epoch"])
