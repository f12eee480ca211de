description: DCCCNet. Two YOLOv5s streams with MHI, SADFP and GCE, from random weights.
backbone: csp
merge: mhi
finest: 8
neck: csp-pan
enhance: gce
head: anchors
auxiliary: sadfp
epochs: 300
lr: 0.005
# MHI correlates whole maps, so training shows it the whole frames that prediction will.
window: 1
