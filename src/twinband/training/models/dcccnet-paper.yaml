description: DCCCNet with the paper's training recipe, which suits thousands of pairs.
base: dcccnet
epochs: 300
batch: 2
size: 512
optimizer: sgd
lr: 0.01
momentum: 0.937
weight_decay: 0.0005
mosaic: 1
finish: 0
infrared_contrast: 0
camera_dropout: 0
