// A serial CRC-16 that reports when a frame's remainder is right.
module mixer (input clk, input rst, input start, input valid, input data,
              output reg [15:0] crc, output good);
  wire feedback = crc[15] ^ data;

  always @(posedge clk)
    if (rst || start) crc <= 16'hffff;
    else if (valid) crc <= {crc[14:0], 1'b0} ^ (feedback ? 16'h1021 : 16'h0000);

  assign good = crc == 16'h1d0f;
endmodule
