// A toy cipher: eight rounds of rotate and XOR.
module mixer (input clk, input rst, input start, input [31:0] key, input [31:0] text,
              output [31:0] result, output done);
  reg [31:0] state;
  reg [3:0] round;

  always @(posedge clk)
    if (rst) round <= 0;
    else if (start) round <= 0;
    else if (!done) round <= round + 1;

  always @(posedge clk)
    if (start) state <= text;
    else if (!done) state <= {state[26:0], state[31:27]} ^ key;

  assign done = round == 8;
  assign result = state;
endmodule
