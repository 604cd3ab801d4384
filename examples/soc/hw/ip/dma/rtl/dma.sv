// Single-channel engine that copies words from one address to another: registers.

`include "tarn_macros.svh"

module dma
  import dma_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  logic        sel,
  input  logic        write,
  input  logic [7:0]  addr,
  input  logic [31:0] wdata,
  output logic [31:0] rdata,
  input  logic        mem_ready,
  input  logic        mem_error,
  input  logic        peripheral_ready,
  input  logic [31:0] mem_rdata,
  output logic        mem_valid,
  output logic        mem_write,
  output logic        irq,
  output logic [31:0] mem_addr,
  output logic [31:0] mem_wdata
);

  ctrl_t ctrl;
  logic ctrl_write, source_write, destination_write, length_write, status_write;
  logic [31:0] source, destination, read_pointer, write_pointer;
  logic [15:0] length, words_left;
  logic start, load, busy, fetched, stored, last_word, complete, fault, done_flag, error_flag;

  assign ctrl_write = `TARN_WRITE(CtrlAddr);
  assign source_write = `TARN_WRITE(SourceAddr);
  assign destination_write = `TARN_WRITE(DestinationAddr);
  assign length_write = `TARN_WRITE(LengthAddr);
  assign status_write = `TARN_WRITE(StatusAddr);
  assign start = `TARN_WRITE(CommandAddr) && wdata[0];

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) ctrl <= '0;
    else if (ctrl_write) ctrl <= wdata[$bits(ctrl_t)-1:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) source <= '0;
    else if (source_write) source <= wdata;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) destination <= '0;
    else if (destination_write) destination <= wdata;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) length <= '0;
    else if (length_write) length <= wdata[15:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) done_flag <= 1'b0;
    else if (complete) done_flag <= 1'b1;
    else if (status_write && wdata[1]) done_flag <= 1'b0;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) error_flag <= 1'b0;
    else if (fault) error_flag <= 1'b1;
    else if (status_write && wdata[2]) error_flag <= 1'b0;
  end

  assign irq = ctrl.irq_enable && done_flag;

  always_comb begin
    case (addr)
      CtrlAddr: rdata = 32'(ctrl);
      SourceAddr: rdata = source;
      DestinationAddr: rdata = destination;
      LengthAddr: rdata = 32'(length);
      StatusAddr: rdata = 32'({error_flag, done_flag, busy});
      default: rdata = '0;
    endcase
  end

  dma_pointers u_pointers (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .source(source),
    .destination(destination),
    .length(length),
    .load(load),
    .fetched(fetched),
    .stored(stored),
    .read_pointer(read_pointer),
    .write_pointer(write_pointer),
    .words_left(words_left),
    .last_word(last_word)
  );

  dma_mover u_mover (
    .clk(clk),
    .rst_n(rst_n),
    .ctrl(ctrl),
    .source(source),
    .read_pointer(read_pointer),
    .write_pointer(write_pointer),
    .mem_rdata(mem_rdata),
    .length(length),
    .start(start),
    .last_word(last_word),
    .mem_ready(mem_ready),
    .mem_error(mem_error),
    .peripheral_ready(peripheral_ready),
    .load(load),
    .busy(busy),
    .fetched(fetched),
    .stored(stored),
    .complete(complete),
    .fault(fault),
    .mem_valid(mem_valid),
    .mem_write(mem_write),
    .mem_addr(mem_addr),
    .mem_wdata(mem_wdata)
  );

endmodule
