// Tracks where the next word comes from, where it goes and how many remain.

module dma_pointers
  import dma_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  logic [31:0] source,
  input  logic [31:0] destination,
  input  logic [15:0] length,
  input  logic        load,
  input  logic        fetched,
  input  logic        stored,
  output logic [31:0] read_pointer,
  output logic [31:0] write_pointer,
  output logic [15:0] words_left,
  output logic        last_word
);

  logic [31:0] read_stride, write_stride;

  assign read_stride = 32'd4;
  assign write_stride = 32'd4;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) read_pointer <= '0;
    else if (load) read_pointer <= source;
    else if (fetched) read_pointer <= read_pointer + read_stride;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) write_pointer <= '0;
    else if (load) write_pointer <= destination;
    else if (stored) write_pointer <= write_pointer + write_stride;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) words_left <= '0;
    else if (load) words_left <= length;
    else if (stored) words_left <= words_left - 16'd1;
  end

  assign last_word = words_left == 16'd0;

endmodule
