# A tiny model from random weights: it trains on any dataset in seconds, with no download.
# It shows that everything runs; it does not rank well.
text:
  model: random
  layers: 1
  hidden: 32
  heads: 2
  feed_forward: 64
  vocabulary: 2048
  positions: 64
  max_tokens: 64
  lr: 3e-3
  batch: 16
  epochs: 2
local: {layers: 1, hidden: 32, heads: 2, edge_size: 8, name_buckets: 256, lr: 3e-3, batch: 16, epochs: 2}
glide: {layers: 1, hidden: 32, heads: 2, edge_size: 8, projection: 32, lr: 3e-3, epochs: 2}
router: {hidden: 16, epochs: 2}
