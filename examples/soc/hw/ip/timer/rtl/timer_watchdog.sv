// Down-counter that asks for a chip reset unless software feeds it in time.

module timer_watchdog
  import timer_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  logic [23:0] timeout,
  input  logic        feed,
  input  logic        debug_halt,
  output logic [23:0] remaining,
  output logic        early_alarm,
  output logic        reset_request
);

  logic [7:0] slow_count;
  logic armed, slow_tick, reload, expired;

  assign armed = ctrl.watchdog_enable;

  // The watchdog counts once every 256 clocks.
  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) slow_count <= '0;
    else if (armed) slow_count <= slow_count + 8'd1;
  end

  assign slow_tick = armed && slow_count == 8'hff;
  assign reload = feed || !ctrl.watchdog_enable;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) remaining <= '1;
    else if (reload) remaining <= timeout;
    else if (slow_tick) remaining <= remaining - 24'd1;
  end

  assign expired = armed && remaining == '0;
  assign early_alarm = armed && remaining < 24'd16;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) reset_request <= 1'b0;
    else reset_request <= expired;
  end

endmodule
