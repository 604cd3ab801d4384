# lowRISC/ibex: the check of transfer to another project. No model may train on it.
include: other-project.yaml
revision: 8b8ee086aef72e0833b7f0493d9d33f1e4d3c8e2
paths: [rtl]
hide: [dd3a816c5496a553e9cc45b1447945132074a5db]  # the 415 commits that Ibex and CV32E40P share
split.all: validation
