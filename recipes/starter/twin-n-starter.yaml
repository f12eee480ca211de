description: The starter weights' second stage. It fine-tunes twin-n from `street` on `street` and `hit-uav` together.
base: twin-n
epochs: 100
boxes: horizontal
window: 0.5
finish: 0.05
zoom: 0.15
offset: 10
noise: 8
infrared_contrast: 0.4
infrared_inversion: 0.05
camera_dropout: 0.4
val_every: 0
