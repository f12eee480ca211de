description: The default, and the fastest. Two thin MobileNetV4 stems, a gate at stride 8 and one shared trunk.
backbone: {name: slim, stem: 16, hidden: [0.5, 0.5, 0.33], depths: [6, 4]}
join: 8
merge: gate
neck: {name: light-pan, width: 96}
head: {name: anchor-free, width: 96, separable: true}
vote: true
