description: DAAB + FFPN's modules on two ResNet-18 streams, with the anchor-free head.
base: daab-ffpn
backbone.model: resnet18.a1_in1k
finest: auto
neck: {name: light-pan, width: 96}
head: {name: anchor-free, width: 96}
epochs: 100
batch: 16
optimizer: muon
lr: 0.005
backbone_lr: 0.25
