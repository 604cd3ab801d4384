# A pretrained text encoder alone, evaluated with no training.
#
#   rtlens train configs/paper/off-the-shelf.yaml data=DIR text.model=FacebookAI/roberta-base
include: rtlocating.yaml
model: text
text:
  epochs: 0
