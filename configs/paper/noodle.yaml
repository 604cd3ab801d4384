# NOODLE and the candidate scorer (`places`), on hanseul37/HT at a22f552. docs/trojans.md lists the checkouts.
#   rtlens train configs/paper/noodle.yaml data=checkouts/HT clean.root=checkouts out=runs/noodle
task: noodle

split: {folds: 5, families: true, validation: 0.15, calibration: 0.25}
confidence: 0.9
combine: max

# The paper's: Conv1d(32, 3), ReLU, max-pool 2, then 64 units, on vectors augmented to 500 points.
cnn: {channels: 32, hidden: 64}
gan: {points: 500}

# Further clean IPs, below clean.root. Each match of a pattern is one design.
clean:
  train:
    - opentitan/hw/ip/*/rtl
    - opentitan/hw/top_earlgrey/ip_autogen/*/rtl
    - verilog-axi/rtl/*.v
    - common_cells/src
    - picorv32/picorv32.v
    - picorv32/picosoc/{simpleuart,spimemio}.v
  # These only measure false positives: OpenTitan's test and validation IPs of change localization,
  # some of its tops' own IPs, and three whole projects.
  held_out:
    - opentitan/hw/ip/{hmac,i2c,kmac,lc_ctrl,rom_ctrl,sram_ctrl,usbdev}/rtl
    - opentitan/hw/ip/{aon_timer,dma,otp_ctrl,otp_macro,rv_dm,spi_host,uart,rv_core_ibex}/rtl
    - opentitan/hw/top_earlgrey/ip_autogen/{otp_ctrl,pwrmgr,rv_core_ibex}/rtl
    - cv32e40p/rtl
    - Cores-VeeR-EL2/design/{dbg,dec,dmi,exu,ifu,lib,lsu}
    - Cores-VeeR-EL2/design/el2_{dma_ctrl,pic_ctrl,pmp}.sv
    - opentitan/hw/top_darjeeling/ip_autogen/{ac_range_check,racl_ctrl}/rtl
    - opentitan/hw/top_earlgrey/ip/{ast,sensor_ctrl,xbar_main,xbar_peri}/rtl
    - opentitan/hw/vendor/pulp_riscv_dbg/src
    - Cores-VeeR-EL2/design/el2_{mem,veer,veer_lockstep,veer_wrapper}.sv
    - ibex/rtl
