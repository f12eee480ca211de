description: DCCCNet's three modules on two pretrained MobileNetV4 streams, with the anchor-free head.
base: dcccnet
backbone: {name: timm, model: mobilenetv4_conv_small.e2400_r224_in1k}
finest: auto
neck: {name: light-pan, width: 64}
enhance: {name: gce, mlp_ratio: 2}
head: {name: anchor-free, width: 64, separable: true}
auxiliary: {name: sadfp, width: 16, blocks: 3, share: 0.25}
epochs: 100
batch: 16
muon_block: null
