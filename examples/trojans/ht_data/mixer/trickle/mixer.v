// The toy cipher, but after a thousand blocks the key trickles out of a spare pin.
module mixer (input clk, input rst, input start, input [31:0] key, input [31:0] text,
              output [31:0] result, output done, output reg spare);
  reg [31:0] state;
  reg [3:0] round;
  reg [9:0] blocks;
  reg armed;

  always @(posedge clk)
    if (rst) {blocks, armed, spare} <= 0;
    else begin
      if (start) blocks <= blocks + 1;
      if (blocks == 1000) armed <= 1;
      if (armed) spare <= key[blocks[4:0]];
    end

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
