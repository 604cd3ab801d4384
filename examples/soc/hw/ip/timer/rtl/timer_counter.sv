// Prescaled up-counter with a compare match and a pulse-width output.

module timer_counter
  import timer_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  logic [11:0] prescale,
  input  logic [31:0] compare,
  input  logic [31:0] wdata,
  input  logic        count_write,
  input  logic        debug_halt,
  output logic [31:0] count,
  output logic        match,
  output logic        pwm
);

  logic [11:0] divider;
  logic running, step, pwm_level;

  assign running = ctrl.run;

  // One step every prescale + 1 clocks.
  assign step = running && divider == prescale;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) divider <= '0;
    else if (step) divider <= '0;
    else if (running) divider <= divider + 12'd1;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) count <= '0;
    else if (step) count <= count + 32'd1;
    else if (count_write) count <= wdata;
  end

  assign match = count == compare;

  // High for the first half of the way to the compare value.
  assign pwm_level = count < (compare >> 1);
  assign pwm = pwm_level;

endmodule
