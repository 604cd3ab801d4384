// Shorthands for the register bus and for plain flops.

`ifndef TARN_MACROS_SVH
`define TARN_MACROS_SVH

// True during an access to one register. These use the module's sel, write and addr.
`define TARN_WRITE(offset) (sel && write && addr == (offset))
`define TARN_READ(offset) (sel && !write && addr == (offset))

// A flop on the module's clk and rst_n.
`define TARN_FLOP(q, d, reset_value) \
  always_ff @(posedge clk or negedge rst_n) begin \
    if (!rst_n) q <= reset_value; \
    else q <= d; \
  end

`endif
