description: DCCCNet at a quarter of its width, for a smoke run of its ablation on a CPU.
base: dcccnet
backbone: {name: csp, width: 0.125}
auxiliary: {name: sadfp, width: 16, blocks: 2, share: 0.25}
size: 256
batch: 8
lr: 0.01
