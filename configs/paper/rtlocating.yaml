# RTLocating as published. Values marked "paper" are those of its Table 4; it leaves the others
# open, and docs/model.md gives the reasons for ours.
#
#   rtlens train configs/paper/rtlocating.yaml data=DIR
seed: 36                    # paper

held_back:
  share: 0.2

text:
  model: sentence-transformers/all-MiniLM-L6-v2  # paper
  max_tokens: 384           # paper
  lr: 2e-5                  # paper
  batch: 32                 # paper
  epochs: 5                 # paper
  temperature: 0.05
  dropout: 0.1
  warmup: 0.1

local:
  layers: 3                 # paper
  hidden: 128               # paper
  dropout: 0.3              # paper
  lr: 5e-4                  # paper
  warmup: 0.1               # paper
  heads: 4
  edge_size: 32
  temperature: 0.07
  batch: 64
  epochs: 20
  patience: 5

glide:
  layers: 2                 # paper
  hidden: 256               # paper
  edge_size: 32             # paper
  projection: 128           # paper
  lr: 5e-4                  # paper
  heads: 4
  dropout: 0.1
  temperature: 0.07
  negatives: 256
  batch: 8
  epochs: 10
  patience: 4

router:
  hidden: 128               # paper
  dropout: 0.3              # paper
  margin: 0.5               # paper
  negatives: 64
  lr: 1e-3
  batch: 16
  epochs: 20
  patience: 5
