description: DAAB + FFPN with the paper's training recipe, which suits thousands of pairs.
base: daab-ffpn
batch: 4
size: 1024
optimizer: sgd
lr: 0.008
backbone_lr: 1
momentum: 0.937
weight_decay: 0.0001
window: 1
camera_dropout: 0
