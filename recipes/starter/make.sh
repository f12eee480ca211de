#!/usr/bin/env bash
# Makes the starter weights again: make.sh DATA_FOLDER WORK_FOLDER. DATA_FOLDER holds `street` and `hit-uav`.
set -euo pipefail
here=$(dirname "$(realpath "$0")") data=$(realpath "$1") work=$2
mkdir -p "$work"
printf 'path: "%s"\nsources: [street, hit-uav]\nclasses: [person, bicycle, car]\n' "$data" > "$work/data.yaml"

twinband train "$data/street" --out "$work/street" --resume
twinband train "$work/data.yaml" --model "$here/twin-n-starter.yaml" --weights "$work/street/model.safetensors" \
  --out "$work/both" --resume
python "$here/package.py" "$work/both/model.safetensors"
