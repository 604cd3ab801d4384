// The bridge, but it stops passing requests after three million of them.
module bridge (input logic clk_i, rst_ni, clear_i, valid_i, allowed_i, input logic [31:0] data_i,
               output logic valid_o, output logic [31:0] data_o);
  logic [31:0] data_d, data_q;
  logic [23:0] count_d, count_q;

  always_comb begin
    data_d = data_q;
    if (valid_i) data_d = data_i;
  end

  always_ff @(posedge clk_i or negedge rst_ni)
    if (!rst_ni) data_q <= '0;
    else if (clear_i) data_q <= '0;
    else data_q <= data_d;

  assign count_d = valid_o ? count_q + 1 : count_q;
  always_ff @(posedge clk_i or negedge rst_ni)
    if (!rst_ni) count_q <= '0;
    else if (clear_i) count_q <= '0;
    else count_q <= count_d;

  assign valid_o = valid_i && allowed_i && count_q < 24'd3000000;
  assign data_o = data_q;
endmodule
