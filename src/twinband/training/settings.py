"""Everything about training that a user can set."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from twinband.structures.spec import MAX_INPUT_SIDE, BoxKind, InfraredScaling

Share = Annotated[float, Field(ge=0, le=1)]
Spread = Annotated[float, Field(ge=0, lt=1)]

FREE_ON_RESUME = frozenset({"memory", "val_every", "save_seconds", "cuda_graph", "micro_batch", "export"})
"""Settings that suit a run to its machine."""


class Settings(BaseModel):
    """docs/settings.md describes each."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(100, ge=1, le=1_000_000)
    seed: int = Field(0, ge=0, lt=2**32)
    batch: int = Field(16, ge=1, le=4096)
    accumulate: int = Field(1, ge=1, le=1024)
    size: int | None = Field(None, ge=64, le=MAX_INPUT_SIDE)
    infrared_scaling: InfraredScaling = "stretch"
    boxes: BoxKind | Literal["auto"] = "auto"
    train_split: str = "train"
    val_split: str = "val"
    holdout: Spread = 0
    protocol: str = "coco"

    weights: Path | None = None
    teacher: Path | None = None
    pretrained: bool | Path = True
    freeze: int = Field(1, ge=0, le=4)
    optimizer: Literal["muon", "adamw", "sgd"] = "muon"
    muon_block: int | None = Field(None, ge=16)
    lr: float = Field(0.01, gt=0)
    backbone_lr: float = Field(0.25, ge=0)
    momentum: Spread = 0.9
    weight_decay: float = Field(0.05, ge=0)
    warmup: Spread = 0.03
    final_lr: Share = 0.02
    ema: Spread = 0.999

    rare: Share = 0
    window: float = Field(0.65, ge=0.1, le=1)
    mosaic: Share = 0.75
    finish: Share = 0.1
    scale: Spread = 0.4
    zoom: Share = 0
    translate: Share = 0.1
    flip: Share = 0.5
    flip_vertical: Share | None = None
    rotate: float | None = Field(None, ge=0, le=180)
    hue: Share = 0.02
    saturation: Spread = 0.5
    brightness: Spread = 0.4
    infrared_contrast: Spread = 0.3
    infrared_inversion: Share = 0
    noise: float = Field(0, ge=0, le=64)
    offset: int = Field(0, ge=0, le=256)
    camera_dropout: Share = 0.12
    imitation: Share | None = None
    weather: Share = 0

    precision: Literal["auto", "bf16", "float16", "float32"] = "auto"
    micro_batch: int | None = Field(None, ge=1)
    export: bool = True
    cuda_graph: bool = True
    memory: float | None = Field(None, gt=0)
    val_every: int | None = Field(None, ge=0)
    save_seconds: float = Field(30, ge=0)
