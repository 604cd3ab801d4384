# A router ablation. The three encoders are trained once, and shared by all twelve runs.
# It leaves the test IPs unscored: choose on validation, then `rtlens eval` the best run.
#
#   rtlens sweep configs/sweeps/router.yaml data=DIR
base: ../paper/rtlocating.yaml
settings:
  splits: [validation]
variants:
  paper: {}
  standardised: {router.standardise: true}
  narrow: {router.hidden: 32}
  no-dropout: {router.dropout: 0}
grid:
  router.margin: [0.1, 0.5, 1]
