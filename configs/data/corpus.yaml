# The corpus: `rtlens mine CLONES --corpus configs/data/corpus.yaml --out DIR`. See docs/mining.md.
# Of two repositories that share a commit or a diff, the one that is listed first keeps it.
repositories:
  ibex:
    url: https://github.com/lowRISC/ibex
    license: Apache-2.0
    role: validation
    include: ibex.yaml
  hazard3:
    url: https://github.com/Wren6991/Hazard3
    license: Apache-2.0
    role: validation
    revision: 8af992930f71a69b0e06c38734c1094f41a05ca0
    include: other-project.yaml
    paths: []
  mor1kx:
    url: https://github.com/openrisc/mor1kx
    license: CERN-OHL-W
    role: validation
    revision: e0b29932f77055c4ca5307165282c7895efae430
    include: other-project.yaml
    paths: []
  sargantana:
    url: https://github.com/bsc-loca/sargantana
    license: SHL
    role: validation
    revision: 47291ebf59d229c7eedbb8e83b9df61262bd69f7
    include: other-project.yaml
    paths: []
    aliases: ['*=top']
  opentitan:
    url: https://github.com/lowRISC/opentitan
    license: Apache-2.0
    role: split
    include: opentitan.yaml
  common-cells:
    url: https://github.com/pulp-platform/common_cells
    license: SHL
    role: train
    revision: 62a689b4789694d14c37c740203f5f518308e3b5
    include: other-project.yaml
    paths: [src]
  picorv32:
    url: https://github.com/YosysHQ/picorv32
    license: ISC
    role: train
    revision: 87c89acc18994c8cf9a2311e871818e87d304568
    include: other-project.yaml
    paths: []
    exclude: [dhrystone, firmware, picosoc, scripts]
  verilog-axi:
    url: https://github.com/alexforencich/verilog-axi
    license: MIT
    role: train
    revision: 516bd5dadc3365b7f9e225d2af8fe0b8d804fe53
    include: other-project.yaml
    paths: [rtl]
  cv32e40p:
    url: https://github.com/openhwgroup/cv32e40p
    license: SHL
    role: train
    revision: 6033d2b1be3295ec774d17ac4cf226faacfdeb08
    include: other-project.yaml
    paths: [rtl]
    hide: [dd3a816c5496a553e9cc45b1447945132074a5db] # the 415 commits shared with Ibex
  veer-el2:
    url: https://github.com/chipsalliance/Cores-VeeR-EL2
    license: Apache-2.0
    role: train
    revision: 5741e0fc81ff8b90694ccf5eebd103e6bb834251
    include: other-project.yaml
    paths: [design]
  aes:
    url: https://github.com/secworks/aes
    license: BSD
    role: train
    revision: 953247a75a0cc63de0c77fd3c51d85b0fe81e924
  serv:
    url: https://github.com/olofk/serv
    license: ISC
    role: train
    revision: f200eb2ed7b69ac1c6b8eddd47654522aeee5ce8
  vicuna:
    url: https://github.com/vproc/vicuna
    license: SHL
    role: train
    revision: debfb03a74b13dc0b212084eb13027345cd5b5f3
  muntjac:
    url: https://github.com/lowRISC/muntjac
    license: Apache-2.0
    role: train
    revision: 9bd00ad4e0a4f9d1f1a83c26d44ea1c4711a029d
  friscv:
    url: https://github.com/dpretet/friscv
    license: MIT
    role: train
    revision: 421e59443dca45a4bed7336bf717ce71091a18bb
  verilog-axis:
    url: https://github.com/alexforencich/verilog-axis
    license: MIT
    role: train
    revision: 48ff7a7e2ef782cf778d47910cf85835c64b1bce
  nyuziprocessor:
    url: https://github.com/jbush001/NyuziProcessor
    license: Apache-2.0
    role: train
    revision: 55b7220ab456e75359ac0184128920410b11ed3e
  cv32e40s:
    url: https://github.com/openhwgroup/cv32e40s
    license: SHL
    role: train
    revision: 9d9cae78b01a11458953133d1173c61933a2ba86
    paths: [rtl]
    hide: [dd3a816c5496a553e9cc45b1447945132074a5db] # the 415 commits shared with Ibex
  ara:
    url: https://github.com/pulp-platform/ara
    license: SHL
    role: train
    revision: 56f1008049d98915a39aa068c1d3d0b6d9d25668
    exclude: [hardware/src/axi_to_mem.sv]
  oh:
    url: https://github.com/aolofsson/oh
    license: MIT
    role: train
    revision: 7edfcb5f0506fb854449fbe09598a7ec88bb2067
  cva5:
    url: https://github.com/openhwgroup/cva5
    license: Apache-2.0
    role: train
    revision: 2acf79fa87a94869eb8650c9b5805f14a7d3d9f8
  cvw:
    url: https://github.com/openhwgroup/cvw
    license: SHL
    role: train
    revision: a23c80585e7229cf39b4d0db2973199ce8dd9b8f
  cvfpu:
    url: https://github.com/openhwgroup/cvfpu
    license: Apache-2.0/SHL
    role: train
    revision: 7093289d00ec842c94ca973e2d5ba9301fb11363
  hwpe-stream:
    url: https://github.com/pulp-platform/hwpe-stream
    license: SHL
    role: train
    revision: 24ce836892e244ac00ce607d26a3b3df8650dbff
  redmule:
    url: https://github.com/pulp-platform/redmule
    license: SHL
    role: train
    revision: bda4b9fa3a0ef9ec84dee7cc4c3078dcd40460ef
  tillitis-key1:
    url: https://github.com/tillitis/tillitis-key1
    license: BSD-2 and others
    role: train
    revision: 9e0bb48615aa300e867cfa9c2a766b90bf477961
  cv-hpdcache:
    url: https://github.com/openhwgroup/cv-hpdcache
    license: SHL
    role: train
    revision: 40d2897eda70644df2eb857efd9fa573eaacafab
    exclude: [rtl/src/target]
  bedrock-rtl:
    url: https://github.com/xlsynth/bedrock-rtl
    license: Apache-2.0
    role: train
    revision: fb18567dcf4c422df9fec927afa8004f35619867
  spatz:
    url: https://github.com/pulp-platform/spatz
    license: Apache-2.0
    role: train
    revision: 2972061ddb4b51666ae5f3b2a5399a78c32f2ef1
    exclude: ['*/axi_zero_mem.sv']
  bsg-manycore:
    url: https://github.com/bespoke-silicon-group/bsg_manycore
    license: SHL
    role: train
    revision: 795245e9280153ed145e4f009a2284638ef27fbf
  rsd:
    url: https://github.com/rsd-devel/rsd
    license: Apache-2.0
    role: train
    revision: 3ac575a1b997d826173ef9e7c890a5a1a1a94f32
  verilog-ethernet:
    url: https://github.com/alexforencich/verilog-ethernet
    license: MIT
    role: train
    revision: 77320a9471d19c7dd383914bc049e02d9f4f1ffb
    exclude: [lib]
  verilog-pcie:
    url: https://github.com/alexforencich/verilog-pcie
    license: MIT
    role: train
    revision: 25156a9a162c41c60f11f41590c7d006d015ae5a
  basejump-stl:
    url: https://github.com/bespoke-silicon-group/basejump_stl
    license: SHL
    role: train
    revision: 9b141608fee9b1347599bb774bb69462b8edf673
  corundum:
    url: https://github.com/corundum/corundum
    license: BSD
    role: train
    revision: 1ca0151b97af85aa5dd306d74b6bcec65904d2ce
    exclude: [fpga/lib]
  ofs-platform-afu-bbb:
    url: https://github.com/OPAE/ofs-platform-afu-bbb
    license: BSD
    role: train
    revision: 279d31881db6a94b0caa786b6ba4ae6ae5217aea
  lbl-bedrock:
    url: https://github.com/BerkeleyLab/Bedrock
    license: BSD
    role: train
    revision: e36b4c27c2bc8eb3c08d6aaba6b8d78703bb5036
  optimsoc:
    url: https://github.com/optimsoc/optimsoc
    license: MIT
    role: train
    revision: d799b9448bcba79fb850e8fd03adaede00e335a4
  snitch-cluster:
    url: https://github.com/pulp-platform/snitch_cluster
    license: Apache-2.0/SHL
    role: train
    revision: 8142c0f2da6b08dd60f2169d15fb4079a9f44a76
    exclude: [hw/future]
  sonata-system:
    url: https://github.com/lowRISC/sonata-system
    license: Apache-2.0
    role: train
    revision: 21e84afbbe13cb6722fe6363b0f913a7a214364b
  mempool:
    url: https://github.com/pulp-platform/mempool
    license: Apache-2.0
    role: train
    revision: dd93f4641269637de1b877423e41ff713fbc6804
  x-heep:
    url: https://github.com/esl-epfl/x-heep
    license: SHL
    role: train
    revision: b3eb3c8d626d3debe8e5cf99ecff32a5a31549fd
  idma:
    url: https://github.com/pulp-platform/iDMA
    license: SHL
    role: train
    revision: a6b1d6657c03998b6df0baf905d7babd006ba614
  cheshire:
    url: https://github.com/pulp-platform/cheshire
    license: SHL
    role: train
    revision: 6c6dd5e834347f72c7be31cd6c41021ec293c5b9
  pulp-cluster:
    url: https://github.com/pulp-platform/pulp_cluster
    license: SHL
    role: train
    revision: 634af87171e7f4a9f997b16f101c6ab321d7d889
  core-v-mcu:
    url: https://github.com/openhwgroup/core-v-mcu
    license: SHL
    role: train
    revision: 61fe7db2ebd13621975d97d484ef8fe99d3615a6
    exclude: [rtl/axi]
  floonoc:
    url: https://github.com/pulp-platform/FlooNoC
    license: Apache-2.0/SHL
    role: train
    revision: 3623659e1a8e3c788bb4bbf572caaf537670192f
  scr1:
    url: https://github.com/syntacore/scr1
    license: SHL
    role: train
    revision: 6a4ed70df7f45f639d9b066e44d13eff760357eb
  register-interface:
    url: https://github.com/pulp-platform/register_interface
    license: SHL
    role: train
    revision: 0b1f7ee1cb70518de3cb9e192c24ce751ae5fcc5
