description: DAAB + FFPN. Faster R-CNN on two ResNet-50 streams with DISM, SISM and FFPN.
base: daab-baseline
exchanges: {stage1: dism, stage2: sism, stage3: dism, stage4: sism}
merge: ffpn
