# The site ranker, from random weights. `data` is a dataset or a directory of datasets.
# models/README.md has the command that trains the built-in one.
task: sites
requests: 800
validation_requests: 150
ranker:
  members: 3
  epochs: 3
  stem_dropout: 0.6
