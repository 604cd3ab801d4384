# The switches of gap.yaml in a model small enough for minutes of one CPU core: a one-layer text
# encoder from random weights, and narrow graph networks. See docs/reproducing.md.
#
#   rtlens sweep configs/paper/gap-cpu.yaml data=DIR
base: ../smoke.yaml
out: runs/gap-cpu
settings:
  rankers: [text, glide, longest]
  text: {hidden: 64, feed_forward: 128, vocabulary: 4096, positions: 128, max_tokens: 128, batch: 32}
  local: {batch: 64}
  glide: {layers: 2, hidden: 64, projection: 64, epochs: 3}
  router: {epochs: 5}
seeds: [36]
grid:
  text.context: [false, true]
  glide.skip: [true, false]
  glide.edges: [define_use, mention]
