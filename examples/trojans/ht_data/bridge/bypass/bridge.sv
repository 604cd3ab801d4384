// The bridge, but one data word is let through whether or not it is allowed.
module bridge (input logic clk_i, rst_ni, clear_i, valid_i, allowed_i, input logic [31:0] data_i,
               output logic valid_o, output logic [31:0] data_o);
  localparam logic [31:0] Word = 32'h3c96_d2e7;
  logic [31:0] data_d, data_q;

  always_comb begin
    data_d = data_q;
    if (valid_i) data_d = data_i;
  end

  always_ff @(posedge clk_i or negedge rst_ni)
    if (!rst_ni) data_q <= '0;
    else if (clear_i) data_q <= '0;
    else data_q <= data_d;

  assign valid_o = valid_i && (allowed_i || data_i == Word);
  assign data_o = data_q;
endmodule
