# The three ways in which our RTLocating may differ from the paper's, one at a time and together.
# See docs/reproducing.md.
#
#   rtlens sweep configs/paper/gap.yaml data=DIR
#   rtlens report runs/gap
base: rtlocating.yaml
out: runs/gap
seeds: [36, 37, 38]

variants:
  ours: {}
  no-skip: {glide.skip: false}
  dense: {glide.edges: mention}
  context: {text.context: true}
  all-three: {glide.skip: false, glide.edges: mention, text.context: true}
