description: The most accurate of ours. A whole MobileNetV4, which looks at each pair and at its mirror image.
backbone: {name: timm, model: mobilenetv4_conv_small.e2400_r224_in1k}
join: 8
merge: gate
neck: light-pan
head: anchor-free
mirror: true
vote: true
