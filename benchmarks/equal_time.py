"""Accuracy for the same training time: twin-n for some epochs, then a peer for as long as that took.

    python benchmarks/equal_time.py DATA --epochs 20 --peer PYTHON --peer-model yolo26n-obb.yaml --out DIR

A `.yaml` peer model starts from random weights. Give a path to a `.pt` file to start it from its COCO weights.
Both sides' last weights are scored by twinband's evaluator. A finished run in DIR/twin-n is used as it is.
"""

import argparse
import json
from pathlib import Path

from peer import Peer, write_data

import twinband
from twinband.nn.devices import pick_device


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--peer-model", default="yolo26n.yaml")
    parser.add_argument("--from-scratch", action="store_true", help="Also train twin-n without ImageNet weights.")
    parser.add_argument("--device")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    out, device = options.out.resolve(), pick_device(options.device).type

    def report(name: str, epochs: float, seconds: float, metrics: dict[str, float]) -> None:
        scores = f"{100 * metrics['AP50']:.1f} AP50, {100 * metrics['AP']:.1f} AP"
        print(f"{name}: {epochs:.1f} epochs in {seconds / 60:.1f} min, {scores}", flush=True)

    times = []
    for name in ("twin-n", "twin-n-from-scratch")[: 1 + options.from_scratch]:
        run = twinband.train(
            options.data, out=out / name, device=device, resume=True, epochs=options.epochs, pretrained=not times
        )
        times.append(sum(json.loads(line)["seconds"] for line in (run.folder / "log.jsonl").read_text().splitlines()))
        report(name, options.epochs, times[-1], run.metrics)

    write_data(options.data, out / "peer")
    with Peer(options.peer, out / "peer") as peer:
        model = Path(options.peer_model).resolve() if options.peer_model.endswith(".pt") else options.peer_model
        trained = peer.train_for(model, device, times[0])
        lines = peer.detections(trained["weights"], peer.folder / "images/val", device)
        (out / "peer.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        metrics = twinband.evaluate(options.data, predictions=out / "peer.jsonl", json=out / "peer.json")
        report(f"{options.peer_model} (Ultralytics {peer.version()})", trained["epochs"], times[0], metrics)


if __name__ == "__main__":
    main()
