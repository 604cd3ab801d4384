// Divides the bus clock down to the serial clock and marks its edges.

module spi_clock
  import spi_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  logic [7:0]  divider,
  input  logic        busy,
  input  logic        shifting,
  output logic        half_period,
  output logic        leading_edge,
  output logic        trailing_edge,
  output logic        sck
);

  logic [7:0] count;
  logic phase;

  assign half_period = count == divider;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) count <= '0;
    else if (half_period) count <= '0;
    else count <= count + 8'd1;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) phase <= 1'b0;
    else if (!shifting) phase <= 1'b0;
    else if (half_period) phase <= !phase;
  end

  assign leading_edge = shifting && half_period && !phase;
  assign trailing_edge = shifting && half_period && phase;
  assign sck = phase;

endmodule
