# The benchmark's request filters, for a project that is mined as one IP.
include: opentitan.yaml
exclude: []
aliases: []
skip: [testbench, vendored, generated]
split: {by: time, validation_ips: [], test_ips: [], validation_share: 0, test_share: 0}
