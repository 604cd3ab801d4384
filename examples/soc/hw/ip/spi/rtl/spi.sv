// SPI controller for up to four targets: registers and sequencing.

`include "tarn_macros.svh"

module spi
  import spi_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  logic        sel,
  input  logic        write,
  input  logic [7:0]  addr,
  input  logic [31:0] wdata,
  output logic [31:0] rdata,
  input  logic        miso,
  output logic        sck,
  output logic        mosi,
  output logic        irq,
  output logic [3:0]  cs_n
);

  ctrl_t ctrl;
  state_t state, state_next;
  logic ctrl_write, divider_write, target_write, data_write, data_read;
  logic [7:0] divider, rx_data, shifter;
  logic [1:0] target;
  logic start, busy, shifting, finished, half_period, leading_edge, trailing_edge, last_bit;
  logic selected, rx_full;

  assign ctrl_write = `TARN_WRITE(CtrlAddr);
  assign divider_write = `TARN_WRITE(DividerAddr);
  assign target_write = `TARN_WRITE(TargetAddr);
  assign data_write = `TARN_WRITE(DataAddr);
  assign data_read = sel && addr == DataAddr;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) ctrl <= '0;
    else if (ctrl_write) ctrl <= wdata[$bits(ctrl_t)-1:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) divider <= 8'd0;
    else if (divider_write) divider <= wdata[7:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) target <= '0;
    else if (target_write) target <= wdata[1:0];
  end

  assign start = data_write && ctrl.enable;
  assign busy = state != Idle;
  assign shifting = state == Transfer;
  assign finished = state == Hold && half_period;

  always_comb begin
    state_next = state;
    case (state)
      Idle: if (start) state_next = Setup;
      Setup: if (half_period) state_next = Transfer;
      Transfer: if (trailing_edge && last_bit) state_next = Hold;
      Hold: if (half_period) state_next = Idle;
      default: state_next = Idle;
    endcase
  end

  `TARN_FLOP(state, state_next, Idle)

  // Chip selects are active low.
  assign selected = shifting;
  assign cs_n = selected ? ~(4'b0001 << target) : 4'b1111;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) rx_data <= '0;
    else if (finished) rx_data <= shifter;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) rx_full <= 1'b0;
    else if (finished) rx_full <= 1'b1;
    else if (data_read) rx_full <= 1'b0;
  end

  assign irq = rx_full;

  always_comb begin
    case (addr)
      CtrlAddr: rdata = 32'(ctrl);
      DividerAddr: rdata = 32'(divider);
      TargetAddr: rdata = 32'(target);
      DataAddr: rdata = 32'(rx_data);
      StatusAddr: rdata = 32'({rx_full, busy});
      default: rdata = '0;
    endcase
  end

  spi_clock u_clock (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .divider(divider),
    .busy(busy),
    .shifting(shifting),
    .half_period(half_period),
    .leading_edge(leading_edge),
    .trailing_edge(trailing_edge),
    .sck(sck)
  );

  spi_shifter u_shifter (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .tx_data(wdata[7:0]),
    .start(start),
    .busy(busy),
    .leading_edge(leading_edge),
    .trailing_edge(trailing_edge),
    .miso(miso),
    .shifter(shifter),
    .last_bit(last_bit),
    .mosi(mosi)
  );

endmodule
