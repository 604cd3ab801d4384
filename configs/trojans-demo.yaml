# Every part of Trojan screening, on the twelve toy designs in examples/trojans. They are too few to
# learn from; the run only shows the tables.
#   rtlens train configs/trojans-demo.yaml data=examples/trojans out=runs/trojans-demo
task: noodle
name: Toy designs
split: {folds: 3}
encoder: {epochs: 10}
gan: {points: 60, epochs: 100}
cnn: {epochs: 10}
places: {epochs: 50}
