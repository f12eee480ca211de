"""Time and peak memory of `twinband predict`, with the starter weights, on inputs that are made from one pair.

    python benchmarks/large_inputs.py VISIBLE INFRARED geotiff [--side 20000]
    python benchmarks/large_inputs.py VISIBLE INFRARED folder [--pairs 1000 10000] [--width 640] [-- --ray local]
    python benchmarks/large_inputs.py VISIBLE INFRARED video [--pairs 300 3000]

What follows `--` goes to the command. Memory is sampled twice a second, over it and all that it starts. Linux only.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np


def write_geotiff(folder: Path, visible: np.ndarray, infrared: np.ndarray, side: int) -> list[str | Path]:
    import rasterio

    strip = np.tile(np.stack([*cv2.split(visible)[::-1], infrared]), (1, 1, -(-side // visible.shape[1])))[..., :side]
    place = {"crs": "EPSG:32618", "transform": rasterio.Affine(0.05, 0, 500_000, 0, -0.05, 4_000_000)}
    with (
        rasterio.Env(GDAL_CACHEMAX=128 << 20),
        rasterio.open(folder / "a.tif", "w", "GTiff", side, side, 4, dtype="uint8", tiled=True, **place) as file,
    ):
        for top in range(0, side, len(visible)):
            file.write(strip[:, : side - top], window=((top, min(side, top + len(visible))), (0, side)))
    return [folder / "a.tif"]


def write_folder(folder: Path, visible: np.ndarray, infrared: np.ndarray, count: int) -> list[str | Path]:
    for camera, image in (("visible", visible), ("infrared", infrared)):
        (folder / camera).mkdir()
        cv2.imwrite(folder / camera / "0.jpg", image)
        for number in range(1, count):
            (folder / camera / f"{number}.jpg").hardlink_to(folder / camera / "0.jpg")
    return [folder]


def write_video(folder: Path, visible: np.ndarray, infrared: np.ndarray, count: int) -> list[str | Path]:
    for camera, image in (("visible", visible), ("infrared", np.dstack([infrared] * 3))):
        writer = cv2.VideoWriter(folder / f"{camera}.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, image.shape[1::-1])
        for number in range(count):
            writer.write(np.roll(image, number, axis=1))
        writer.release()
    return ["--visible", folder / "visible.mp4", "--infrared", folder / "infrared.mp4"]


def session_memory(session: int) -> float:
    total = 0
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(folder.name)) == session:
                total += sum(
                    map(int, re.findall(r"^Pss:\s*(\d+)", (folder / "smaps_rollup").read_text(), re.MULTILINE))
                )
    return total * 1024 / 1e9


def main() -> None:
    writers = {"geotiff": write_geotiff, "folder": write_folder, "video": write_video}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("visible")
    parser.add_argument("infrared")
    parser.add_argument("kind", choices=writers)
    parser.add_argument("--side", type=int, nargs="*", default=[20_000])
    parser.add_argument("--pairs", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--width", type=int, default=640)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, rest = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    images = cv2.imread(options.visible), cv2.imread(options.infrared, cv2.IMREAD_GRAYSCALE)
    images = [cv2.resize(each, (options.width, options.width * 3 // 4)) for each in images]
    for amount in options.side if options.kind == "geotiff" else options.pairs:
        with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as out:
            arguments = writers[options.kind](Path(inputs), *images, amount)
            start = time.perf_counter()
            command = [sys.executable, "-m", "twinband", "predict", *arguments, "--out", out, *rest]
            process, peak = subprocess.Popen(command, start_new_session=True), 0.0
            while process.poll() is None:
                peak = max(peak, session_memory(process.pid))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
            seconds = time.perf_counter() - start
            print(
                f"{options.kind} of {amount:,}: status {process.returncode}, {seconds:.1f} s, {peak:.2f} GB", flush=True
            )


if __name__ == "__main__":
    main()
