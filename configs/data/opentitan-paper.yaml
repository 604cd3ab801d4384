# OpenTitan with the choices that bring it closest to the paper's counts. See docs/mining.md.
include: opentitan.yaml

exclude: ['*autogen/'] # keeps the generated register files, *_reg_top.sv and *_reg_pkg.sv
max_ips: 1 # a request is a whole commit
max_answers: 100 # the paper removes only "excessively large" sets
sites: false
