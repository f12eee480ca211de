"""Times Ultralytics' training steps for training_speed.py. It runs in the peer's own environment, offline."""

import os
import shutil
import sys
import time
from pathlib import Path

import matplotlib
import torch


def main(device: str, steps: int) -> None:
    config = Path("config/Ultralytics").resolve()
    config.mkdir(parents=True)
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), config / "Arial.ttf")
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(config.parent))
    threads = torch.get_num_threads()

    import ultralytics
    from ultralytics.engine import trainer

    trainer.check_amp = lambda model: device == "cuda"  # Its own check downloads weights.
    warm_up, marks = 20 if device == "cuda" else 1, []

    def after_batch(_: object) -> None:
        if device == "cuda":
            torch.cuda.synchronize()
        marks.append(time.perf_counter())
        if len(marks) == warm_up + steps:
            print(
                f"\n{16 * steps / (marks[-1] - marks[warm_up - 1]):.1f} pairs/s (Ultralytics {ultralytics.__version__})"
            )
            sys.exit()

    model = ultralytics.YOLO("yolo26n.yaml")
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(threads))  # It would leave one core idle.
    model.add_callback("on_train_batch_end", after_batch)
    model.train(
        data="data.yaml",
        imgsz=640,
        batch=16,
        epochs=1000,
        cache="ram",
        device=device,
        val=False,
        plots=False,
        project=str(Path.cwd()),
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
