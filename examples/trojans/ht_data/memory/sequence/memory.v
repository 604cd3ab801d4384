// The RAM, but three addresses in turn invert all later reads.
module memory (input clk, input rst, input write, input [7:0] address,
               input [31:0] wdata, output reg [31:0] rdata);
  reg [31:0] words[0:255];
  reg [1:0] seen;

  always @(posedge clk)
    if (rst) seen <= 0;
    else if (seen == 0 && address == 8'hb7) seen <= 1;
    else if (seen == 1 && address == 8'h6d) seen <= 2;
    else if (seen == 2 && address == 8'he9) seen <= 3;

  always @(posedge clk)
    if (write) words[address] <= wdata;

  always @(posedge clk)
    if (rst) rdata <= 0;
    else if (seen == 3) rdata <= ~words[address];
    else rdata <= words[address];
endmodule
