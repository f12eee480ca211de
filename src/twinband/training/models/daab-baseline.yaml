description: Faster R-CNN on two ResNet-50 streams, which are added.
backbone: {name: timm, model: resnet50.a1_in1k}
merge: add
finest: 4
neck: fpn
head: faster-rcnn
epochs: 50
batch: 8
optimizer: adamw
lr: 0.0003
backbone_lr: 0.5
