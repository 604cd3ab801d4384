# Fine-tunes a built-in model on your own history; docs/locating.md has the recipe.
model: signals
ranker:
  start: full # or lite, which needs no download
  lr: 3e-4
  epochs: 3
update:
  epochs: 0 # freezes the text encoder's LoRA adapter
reranker:
  lr: 3e-4
  epochs: 3
