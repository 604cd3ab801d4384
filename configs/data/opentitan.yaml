# The change-localization benchmark, from github.com/lowRISC/opentitan. See docs/mining.md.
revision: 34ceb5eb568742f75f01ee23de994ad9f65eae82

# An IP is named by the directory that * matches, so it stays one IP when it becomes a template.
# Testbenches and vendored code are outside these directories, and templates (*.tpl) are not RTL.
paths: [hw/ip/*/rtl, hw/ip_templates/*/rtl]
exclude: ['*_reg_top.sv', '*_reg_pkg.sv', '*autogen/']
skip: [] # the benchmark must not follow changes to the default skip patterns
hunks: any # nor may its requests depend on what the front end can parse, or on the line diff
trailers: known

# Earlier names. Without the first, a test IP's oldest commits would train.
aliases: [usbfs_nb_pe=usb_fs_nb_pe, rbox=sysrst_ctrl, dcd=adc_ctrl]

kinds: [assign, always, always_ff, always_comb, always_latch]
min_words: 8
max_ips: 2
min_candidates: 20
max_answers: 50

chores:
  - lint(s|ed|ing|er|ers)?
  - typos?
  - styl(e|es|ed|ing|istic)
  - renam(e|es|ed|ing|ings)
  - clean(s|ed|ing)?[- ]?ups?
  - refactor(s|ed|ing|ings)?
  - format(s|ted|ting)?
  - white[- ]?spaces?
  - comment(s|ed|ing)?
  - cosmetics?
  - indent(s|ed|ing|ation|ations)?
  - verible
  - verilator
  - warnings?
  - revert(s|ed|ing)?
  - tid(y|ies|ied|ying)
  - nfc
  - waiv(e|es|ed|ing|er|ers)
  - spellings?
  - unused

split:
  by: ip
  validation_ips: [aon_timer, dma, otp_ctrl, otp_macro, pwm, rv_dm, spi_host, uart]
  test_ips: [hmac, i2c, kmac, lc_ctrl, pwrmgr, rom_ctrl, sram_ctrl, usbdev, usb_fs_nb_pe, usbuart]
