# How far the seed alone moves the paper's model. Each seed fine-tunes its own text encoder.
#
#   rtlens sweep configs/sweeps/seeds.yaml data=DIR
base: ../paper/rtlocating.yaml
seeds: [36, 37, 38]
