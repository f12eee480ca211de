description: DAAB + FFPN's Table 2. The baseline, each module alone, and both.
model: daab-ffpn
variants:
  baseline: {exchanges: {}, merge: add}
  DAAB: {merge: add}
  FFPN: {exchanges: {}}
  DAAB + FFPN: {}
published:
  baseline: 68.21 on FLIR-aligned
  DAAB: 74.82 on FLIR-aligned
  FFPN: 73.50 on FLIR-aligned
  DAAB + FFPN: 78.73 on FLIR-aligned
