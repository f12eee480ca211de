description: Does fusion help on this data? Each camera alone, and both.
model: twin-n
variants:
  visible only: {cameras: visible}
  infrared only: {cameras: infrared}
  both: {cameras: both}
