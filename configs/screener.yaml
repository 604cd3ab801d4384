# The candidate scorer (`places`) of the built-in screener. `data` holds a Git clone of each
# repository below, under its own name; docs/trojan-training.md lists their owners.
#   rtlens train configs/screener.yaml data=checkouts out=runs/screener
task: screener

# NAME@REVISION:DIRECTORY. Each gives clean designs, infected variants of them, and ordinary commits.
hosts:
  train:
    - opentitan@34ceb5eb5687:hw/ip/{adc_ctrl,aes,csrng,edn,entropy_src,keymgr,otbn,pattgen,rv_timer,spi_device,sysrst_ctrl,tlul,prim}/rtl
    - cvw@a23c80585e72:src
    - cv32e40s@9d9cae78b01a:rtl
    - ara@56f1008049d9:hardware/src
    - basejump_stl@9b141608fee9:{bsg_cache,bsg_dataflow,bsg_dmc,bsg_link,bsg_misc,bsg_noc,bsg_tag}
    - bsg_manycore@795245e92801:v
    - corundum@1ca0151b97af:fpga/common/rtl
    - verilog-ethernet@77320a9471d1:rtl
    - verilog-pcie@25156a9a162c:rtl
    - verilog-axi@516bd5dadc33:rtl
    - rsd@3ac575a1b997:Processor/Src
    - oh@7edfcb5f0506:{elink,emailbox,emmu,edma,gpio,mio,spi}/hdl
    - Bedrock@e36b4c27c2bc:{badger,dsp,peripheral_drivers,serial_io}
    - aes@953247a75a0c:src/rtl
    - cvfpu@7093289d00ec:src
    - snitch_cluster@8142c0f2da6b:hw/{snitch,snitch_cluster,snitch_ssr}/src
    - core-v-mcu@61fe7db2ebd1:rtl/udma
    - picorv32@ef203c2b0a3f:{picorv32.v,picosoc}
    - sonata-system@21e84afbbe13:rtl/ip
    - common_cells@1adcbe9310df:src
  # These choose the model and calibrate it.
  validation:
    - opentitan@34ceb5eb5687:hw/ip/{aon_timer,dma,otp_ctrl,otp_macro,rv_dm,spi_host,uart}/rtl
    - ibex@8dab66b514ab:rtl
    - Hazard3@8af992930f71:{hdl,example_soc/soc}
    - sargantana@47291ebf59d2:rtl
    - mor1kx@e0b29932f770:rtl/verilog
    - serv@f200eb2ed7b6:{rtl,servant}
    - optimsoc@d799b9448bcb:src/soc
    - x-heep@b3eb3c8d626d:hw/ip
    - redmule@bda4b9fa3a0e:rtl
    - vicuna@debfb03a74b1:rtl
  # Scored once, for the published model.
  test:
    - opentitan@34ceb5eb5687:hw/ip/{hmac,i2c,kmac,lc_ctrl,rom_ctrl,sram_ctrl,usbdev}/rtl
    - Cores-VeeR-EL2@cb91da800137:design
    - NyuziProcessor@55b7220ab456:hardware/{core,fpga/common}
    - scr1@6a4ed70df7f4:src/{core,top}
    - muntjac@9bd00ad4e0a4:ip
    - friscv@421e59443dca:rtl
    - cva5@2acf79fa87a9:core
    - cv-hpdcache@40d2897eda70:rtl/src
    - tillitis-key1@9e0bb48615aa:hw/application_fpga/{core,rtl}
    - bedrock-rtl@fb18567dcf4c:{amba,fifo,flow,tracker}/rtl

# Trigger and payload classes that no earlier split sees. The others train.
classes:
  validation: [history, replace]
  test: [match_count, offset, stall]

# Real Trojans: hanseul37/HT at a22f552, by family. The other families train.
trust_hub:
  directory: HT
  validation: [PIC, SPI, VGA]
  test: [RS232, XTEA, SYN-SRAM]
# swear01/ICCAD_Trojan_Generation at d0a0ae1: the cores with a rare trigger, for validation.
iccad:
  directory: ICCAD_Trojan_Generation
  cores: [1, 2, 3, 6, 7]
