// Exchanges one byte with the target, a bit for each serial clock.

module spi_shifter
  import spi_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  logic [7:0]  tx_data,
  input  logic        start,
  input  logic        busy,
  input  logic        leading_edge,
  input  logic        trailing_edge,
  input  logic        miso,
  output logic [7:0]  shifter,
  output logic        last_bit,
  output logic        mosi
);

  logic [2:0] bit_count;
  logic serial_in, captured, next_bit;

  assign serial_in = miso;

  // Capture on the leading edge, and move on at the trailing one.
  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) captured <= 1'b0;
    else if (leading_edge) captured <= serial_in;
  end

  assign next_bit = captured;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) shifter <= '0;
    else if (start) shifter <= tx_data;
    else if (trailing_edge) shifter <= {shifter[6:0], next_bit};
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) bit_count <= '0;
    else if (trailing_edge) bit_count <= bit_count + 3'd1;
  end

  assign last_bit = bit_count == 3'd7;
  assign mosi = shifter[7];

endmodule
