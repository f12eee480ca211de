description: DCCCNet with the paper's training recipe, which suits thousands of pairs.
base: dcccnet
epochs: 300
batch: 2
size: 512
optimizer: sgd
# YOLOv5 sums the loss over 64 images for each step. On our mean, its rate of 0.01 and decay of 0.0005 become these.
accumulate: 32
lr: 0.64
weight_decay: 0.0000078125
momentum: 0.937
warmup: 0.01
final_lr: 0.01
auxiliary.share: 1
window: 1
mosaic: 1
finish: 0
infrared_contrast: 0
camera_dropout: 0
