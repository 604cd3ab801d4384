// Turns changes on the pins into interrupts and wake-up requests.

`include "tarn_macros.svh"

module gpio_events
  import gpio_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  pins_t       level,
  input  pins_t       direction,
  input  pins_t       rise_enable,
  input  pins_t       fall_enable,
  input  pins_t       acknowledge,
  output pins_t       pending,
  output logic        irq,
  output logic        wake
);

  pins_t level_last, rising, falling, events;

  `TARN_FLOP(level_last, level, '0)

  assign rising = level & ~level_last & rise_enable;
  assign falling = ~level & level_last & rise_enable;
  assign events = rising | falling;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) pending <= '0;
    else pending <= (pending | events) & ~acknowledge;
  end

  assign irq = |pending;
  assign wake = |events;

endmodule
