// Drives the memory port: fetches a word, stores it, and repeats.

`include "tarn_macros.svh"

module dma_mover
  import dma_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  logic [31:0] source,
  input  logic [31:0] read_pointer,
  input  logic [31:0] write_pointer,
  input  logic [31:0] mem_rdata,
  input  logic [15:0] length,
  input  logic        start,
  input  logic        last_word,
  input  logic        mem_ready,
  input  logic        mem_error,
  input  logic        peripheral_ready,
  output logic        load,
  output logic        busy,
  output logic        fetched,
  output logic        stored,
  output logic        complete,
  output logic        fault,
  output logic        mem_valid,
  output logic        mem_write,
  output logic [31:0] mem_addr,
  output logic [31:0] mem_wdata
);

  state_t state, state_next;
  logic [31:0] word;
  logic accepted;

  assign busy = state != Idle;
  assign load = start;
  assign mem_valid = state == Fetch || state == Store;
  assign mem_write = state == Store;
  assign mem_addr = mem_write ? write_pointer : read_pointer;
  assign mem_wdata = word;

  // An access ends in the cycle in which both sides agree.
  assign accepted = mem_valid && mem_ready;
  assign fetched = accepted && !mem_write;
  assign stored = accepted && mem_write;
  assign fault = mem_error;
  assign complete = state == Finish;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) word <= '0;
    else if (fetched) word <= mem_rdata;
  end

  always_comb begin
    state_next = state;
    case (state)
      Idle: if (start) state_next = Fetch;
      Fetch: if (fetched) state_next = Store;
      Store: begin
        if (stored) begin
          if (last_word) state_next = Finish;
          else state_next = Fetch;
        end
      end
      Finish: state_next = Idle;
      default: state_next = Idle;
    endcase
  end

  `TARN_FLOP(state, state_next, Idle)

endmodule
