description: DCCCNet's Tables I and II. Every combination of MHI, SADFP and GCE.
model: dcccnet
variants:
  baseline: {merge: add, auxiliary: null, enhance: null}
  MHI: {auxiliary: null, enhance: null}
  SADFP: {merge: add, enhance: null}
  GCE: {merge: add, auxiliary: null}
  MHI + SADFP: {enhance: null}
  MHI + GCE: {auxiliary: null}
  SADFP + GCE: {merge: add}
  MHI + SADFP + GCE: {}
published:
  MHI: gain of 0.63 on VEDAI, 5.25 on DroneVehicle
  SADFP: gain of 1.74 on VEDAI
  GCE: gain of 6.57 on VEDAI
  MHI + SADFP: gain of 5.67 on VEDAI
  MHI + SADFP + GCE: 81.96 on VEDAI, 78.8 on DroneVehicle
