# A feature ranker from random weights, on any dataset. It needs no download.
# models/README.md has the command that trains the built-in models.
model: signals
ranker:
  members: 3
  lr: 2e-3
  batch: 16
  epochs: 2
reranker:
  members: 6
  lr: 2e-3
  batch: 32
  epochs: 3
