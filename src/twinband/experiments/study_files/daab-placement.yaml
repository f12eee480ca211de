description: DAAB + FFPN's Table 3. DISM (D), SISM (S) or neither (x) at each of the four stages, with the streams added.
model: daab-ffpn
variants:
  x x x x: {merge: add, exchanges: {}}
  D S x x: {merge: add, exchanges: {stage1: dism, stage2: sism}}
  x x D S: {merge: add, exchanges: {stage3: dism, stage4: sism}}
  D x x S: {merge: add, exchanges: {stage1: dism, stage4: sism}}
  x x x DS: {merge: add, exchanges: {stage4: dism+sism}}
  DS x x x: {merge: add, exchanges: {stage1: dism+sism}}
  DS DS DS DS: {merge: add, exchanges: {stage1: dism+sism, stage2: dism+sism, stage3: dism+sism, stage4: dism+sism}}
  D S D S: {merge: add, exchanges: {stage1: dism, stage2: sism, stage3: dism, stage4: sism}}
published:
  x x x x: 68.20 on FLIR-aligned
  D S x x: 72.22 on FLIR-aligned
  x x D S: 74.21 on FLIR-aligned
  D x x S: 73.94 on FLIR-aligned
  x x x DS: 72.15 on FLIR-aligned
  DS x x x: 71.82 on FLIR-aligned
  DS DS DS DS: 73.76 on FLIR-aligned
  D S D S: 74.83 on FLIR-aligned
