// Serial port: registers, baud generator and one byte of buffering each way.

`include "tarn_macros.svh"

module uart
  import uart_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  logic        sel,
  input  logic        write,
  input  logic [7:0]  addr,
  input  logic [31:0] wdata,
  output logic [31:0] rdata,
  input  logic        rxd,
  output logic        txd,
  output logic        irq
);

  ctrl_t ctrl;
  logic ctrl_write, divisor_write, data_write, data_read, status_write;
  logic [15:0] divisor, baud_count;
  logic [7:0] hold_data, rx_byte, rx_buffer;
  logic baud_tick, hold_full, tx_start, tx_busy, rx_line, rx_done, rx_bad_stop;
  logic rx_valid, overrun, frame_error;

  assign ctrl_write = `TARN_WRITE(CtrlAddr);
  assign divisor_write = `TARN_WRITE(DivisorAddr);
  assign data_write = `TARN_WRITE(DataAddr);
  assign data_read = `TARN_READ(DataAddr);
  assign status_write = `TARN_WRITE(StatusAddr);

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) ctrl <= '0;
    else if (ctrl_write) ctrl <= wdata[$bits(ctrl_t)-1:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) divisor <= 16'd26;
    else if (divisor_write) divisor <= wdata[15:0];
  end

  // Sixteen ticks make one bit time.
  assign baud_tick = baud_count == divisor;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) baud_count <= '0;
    else if (baud_tick) baud_count <= '0;
    else baud_count <= baud_count + 16'd1;
  end

  // The holding register lets software queue a byte while another is on the wire.
  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) hold_data <= '0;
    else if (data_write) hold_data <= wdata[7:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) hold_full <= 1'b0;
    else if (tx_start) hold_full <= 1'b0;
    else if (data_write) hold_full <= 1'b1;
  end

  assign tx_start = hold_full && !tx_busy;
  assign rx_line = rxd;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) rx_buffer <= '0;
    else if (rx_done) rx_buffer <= rx_byte;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) rx_valid <= 1'b0;
    else if (data_read) rx_valid <= 1'b0;
    else if (rx_done) rx_valid <= 1'b1;
  end

  // Error flags stay set until software clears them.
  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) overrun <= 1'b0;
    else if (rx_done && rx_valid) overrun <= 1'b1;
    else if (status_write) overrun <= 1'b0;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) frame_error <= 1'b0;
    else if (rx_bad_stop) frame_error <= 1'b1;
    else if (status_write) frame_error <= 1'b0;
  end

  assign irq = rx_valid;

  always_comb begin
    case (addr)
      CtrlAddr: rdata = 32'(ctrl);
      DataAddr: rdata = 32'(rx_buffer);
      StatusAddr: rdata = 32'({frame_error, overrun, rx_valid, hold_full});
      default: rdata = '0;
    endcase
  end

  uart_tx u_tx (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .baud_tick(baud_tick),
    .tx_start(tx_start),
    .hold_data(hold_data),
    .tx_busy(tx_busy),
    .txd(txd)
  );

  uart_rx u_rx (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .baud_tick(baud_tick),
    .rx_line(rx_line),
    .rx_byte(rx_byte),
    .rx_done(rx_done),
    .rx_bad_stop(rx_bad_stop)
  );

endmodule
