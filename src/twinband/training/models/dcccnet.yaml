description: DCCCNet. Two YOLOv5s streams with MHI, SADFP and GCE, from random weights.
backbone: csp
merge: {name: mhi, centre: true}
finest: 8
neck: csp-pan
enhance: gce
head: anchors
auxiliary: {name: sadfp, width: 32, blocks: 3, share: 0.25}
epochs: 300
batch: 8
muon_block: 64
