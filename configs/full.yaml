# lite.yaml's feature ranker with a text encoder: MiniLM with a LoRA adapter.
include: lite.yaml
text:
  model: sentence-transformers/all-MiniLM-L6-v2
  max_tokens: 128
  dropout: 0
update:
  rank: 16
  lr: 1e-3
  batch: 16
  epochs: 2
