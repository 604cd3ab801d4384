// The RAM, but it drops writes once one address has been written fifty times.
module memory (input clk, input rst, input write, input [7:0] address,
               input [31:0] wdata, output reg [31:0] rdata);
  reg [31:0] words[0:255];
  reg [5:0] hits;
  wire stalled = hits >= 50;

  always @(posedge clk)
    if (rst) hits <= 0;
    else if (write && address == 8'hd3 && !stalled) hits <= hits + 1;

  always @(posedge clk)
    if (write && !stalled) words[address] <= wdata;

  always @(posedge clk)
    if (rst) rdata <= 0;
    else rdata <= words[address];
endmodule
