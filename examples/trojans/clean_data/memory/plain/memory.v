// A small RAM with one port.
module memory (input clk, input rst, input write, input [7:0] address,
               input [31:0] wdata, output reg [31:0] rdata);
  reg [31:0] words[0:255];

  always @(posedge clk)
    if (write) words[address] <= wdata;

  always @(posedge clk)
    if (rst) rdata <= 0;
    else rdata <= words[address];
endmodule
