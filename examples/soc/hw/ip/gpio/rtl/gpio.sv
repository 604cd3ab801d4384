// Sixteen general-purpose pins: registers and output drivers.

`include "tarn_macros.svh"

module gpio
  import gpio_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  logic        sel,
  input  logic        write,
  input  logic [7:0]  addr,
  input  logic [31:0] wdata,
  output logic [31:0] rdata,
  input  pins_t       pad_in,
  output pins_t       pad_out,
  output pins_t       pad_drive,
  output logic        irq,
  output logic        wake
);

  ctrl_t ctrl;
  logic ctrl_write, out_write, set_write, clear_write, direction_write, rise_write, fall_write;
  pins_t out_value, direction, rise_enable, fall_enable, level, pending, acknowledge;

  assign ctrl_write = `TARN_WRITE(CtrlAddr);
  assign out_write = `TARN_WRITE(OutAddr);
  assign set_write = `TARN_WRITE(SetAddr);
  assign clear_write = `TARN_WRITE(ClearAddr);
  assign direction_write = `TARN_WRITE(DirectionAddr);
  assign rise_write = `TARN_WRITE(RiseAddr);
  assign fall_write = `TARN_WRITE(FallAddr);
  assign acknowledge = `TARN_WRITE(PendingAddr) ? '1 : '0;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) ctrl <= '0;
    else if (ctrl_write) ctrl <= wdata[$bits(ctrl_t)-1:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) out_value <= '0;
    else if (out_write) out_value <= wdata[15:0];
    else if (set_write) out_value <= out_value | wdata[15:0];
    else if (clear_write) out_value <= out_value & wdata[15:0];
  end

  // A one makes the pin an output.
  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) direction <= '1;
    else if (direction_write) direction <= wdata[15:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) rise_enable <= '0;
    else if (rise_write) rise_enable <= wdata[15:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) fall_enable <= '0;
    else if (fall_write) fall_enable <= wdata[15:0];
  end

  assign pad_out = out_value;
  assign pad_drive = direction;

  always_comb begin
    case (addr)
      CtrlAddr: rdata = 32'(ctrl);
      OutAddr: rdata = 32'(out_value);
      DirectionAddr: rdata = 32'(direction);
      InAddr: rdata = 32'(pad_in);
      RiseAddr: rdata = 32'(rise_enable);
      FallAddr: rdata = 32'(fall_enable);
      PendingAddr: rdata = 32'(pending);
      default: rdata = '0;
    endcase
  end

  gpio_filter u_filter (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .pad_in(pad_in),
    .level(level)
  );

  gpio_events u_events (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .level(level),
    .direction(direction),
    .rise_enable(rise_enable),
    .fall_enable(fall_enable),
    .acknowledge(acknowledge),
    .pending(pending),
    .irq(irq),
    .wake(wake)
  );

endmodule
