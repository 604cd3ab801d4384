// Remembers which lines are waiting and which are being handled.

`include "tarn_macros.svh"

module intc_capture
  import intc_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  lines_t      lines,
  input  lines_t      edge_mode,
  input  lines_t      taken,
  input  lines_t      retired,
  output lines_t      pending,
  output lines_t      in_service
);

  lines_t active, active_last, edges, latched;

  assign active = lines;

  `TARN_FLOP(active_last, active, '0)

  assign edges = active ^ active_last;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) latched <= '0;
    else latched <= (latched | edges) & ~taken;
  end

  // Level lines follow their source; edge lines wait until they are taken.
  assign pending = (edge_mode & latched) | (~edge_mode & active);

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) in_service <= '0;
    else in_service <= (in_service | taken) & ~retired;
  end

endmodule
