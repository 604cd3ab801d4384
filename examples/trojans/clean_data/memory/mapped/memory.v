// A RAM with a fixed identity word, a scratch register and a lock that stays set.
module memory (input clk, input rst, input write, input [7:0] address,
               input [31:0] wdata, output reg [31:0] rdata);
  reg [31:0] words[0:127];
  reg [31:0] scratch;
  reg locked;

  always @(posedge clk)
    if (rst) locked <= 0;
    else if (write && address == 8'h82) locked <= 1;

  always @(posedge clk)
    if (write && !locked) begin
      if (address == 8'h81) scratch <= wdata;
      else words[address[6:0]] <= wdata;
    end

  always @*
    case (address)
      8'h80: rdata = 32'h52414d31;
      8'h81: rdata = scratch;
      8'h82: rdata = {31'b0, locked};
      default: rdata = words[address[6:0]];
    endcase
endmodule
