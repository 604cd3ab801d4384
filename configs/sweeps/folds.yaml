# Cross-validation over the training IPs. Each fold fine-tunes its own text encoder.
# It leaves the test IPs unscored.
#
#   rtlens sweep configs/sweeps/folds.yaml data=DIR
base: ../paper/rtlocating.yaml
settings:
  splits: [validation]
folds: 4
