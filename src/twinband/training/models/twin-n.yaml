description: The default. Two MobileNetV4 stems, a gate at stride 8 and one shared trunk.
backbone: {name: timm, model: mobilenetv4_conv_small.e2400_r224_in1k}
join: 8
merge: gate
neck: light-pan
head: anchor-free
