// General-purpose timer and watchdog behind one set of registers.

`include "tarn_macros.svh"

module timer
  import timer_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  logic        sel,
  input  logic        write,
  input  logic [7:0]  addr,
  input  logic [31:0] wdata,
  output logic [31:0] rdata,
  input  logic        debug_halt,
  output logic        irq,
  output logic        pwm,
  output logic        reset_request
);

  ctrl_t ctrl;
  logic ctrl_write, prescale_write, count_write, compare_write, status_write, timeout_write, feed;
  logic [11:0] prescale;
  logic [31:0] count, compare;
  logic [23:0] timeout, remaining;
  logic match, match_flag, early_alarm;

  assign ctrl_write = `TARN_WRITE(CtrlAddr);
  assign prescale_write = `TARN_WRITE(PrescaleAddr);
  assign count_write = `TARN_WRITE(CountAddr);
  assign compare_write = `TARN_WRITE(CompareAddr);
  assign status_write = `TARN_WRITE(StatusAddr);
  assign timeout_write = `TARN_WRITE(TimeoutAddr);
  assign feed = `TARN_WRITE(FeedAddr);

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) ctrl <= '0;
    else if (ctrl_write) ctrl <= wdata[$bits(ctrl_t)-1:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) prescale <= '0;
    else if (prescale_write) prescale <= wdata[11:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) compare <= '0;
    else if (compare_write) compare <= wdata;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) timeout <= '1;
    else if (timeout_write) timeout <= wdata[23:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) match_flag <= 1'b0;
    else if (status_write && wdata[0]) match_flag <= 1'b0;
    else if (match) match_flag <= 1'b1;
  end

  assign irq = match_flag && ctrl.irq_enable;

  always_comb begin
    case (addr)
      CtrlAddr: rdata = 32'(ctrl);
      PrescaleAddr: rdata = 32'(prescale);
      CountAddr: rdata = count;
      CompareAddr: rdata = compare;
      StatusAddr: rdata = 32'({early_alarm, match_flag});
      TimeoutAddr: rdata = 32'(timeout);
      default: rdata = '0;
    endcase
  end

  timer_counter u_counter (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .prescale(prescale),
    .compare(compare),
    .wdata(wdata),
    .count_write(count_write),
    .debug_halt(debug_halt),
    .count(count),
    .match(match),
    .pwm(pwm)
  );

  timer_watchdog u_watchdog (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .timeout(timeout),
    .feed(feed),
    .debug_halt(debug_halt),
    .remaining(remaining),
    .early_alarm(early_alarm),
    .reset_request(reset_request)
  );

endmodule
