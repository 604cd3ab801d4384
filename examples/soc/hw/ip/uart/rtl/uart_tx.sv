// Transmitter: frames a byte and shifts it out, least significant bit first.

`include "tarn_macros.svh"

module uart_tx
  import uart_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  logic        baud_tick,
  input  logic        tx_start,
  input  logic [7:0]  hold_data,
  output logic        tx_busy,
  output logic        txd
);

  tx_state_t state, state_next;
  logic [3:0] phase;
  logic [2:0] bit_index;
  logic [7:0] shifter;
  logic bit_end;

  assign tx_busy = state != TxIdle;
  assign bit_end = baud_tick && phase == 4'd15;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) phase <= '0;
    else if (!tx_busy) phase <= '0;
    else if (baud_tick) phase <= phase + 4'd1;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) bit_index <= '0;
    else if (tx_start) bit_index <= '0;
    else if (state == TxData && bit_end) bit_index <= bit_index + 3'd1;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) shifter <= '0;
    else if (tx_start) shifter <= hold_data;
    else if (state == TxData && bit_end) shifter <= shifter >> 1;
  end

  always_comb begin
    state_next = state;
    case (state)
      TxIdle: if (tx_start) state_next = TxStart;
      TxStart: if (bit_end) state_next = TxData;
      TxData: if (bit_end && bit_index == 3'd7) state_next = TxStop;
      TxStop: if (bit_end) state_next = TxIdle;
      default: state_next = TxIdle;
    endcase
  end

  `TARN_FLOP(state, state_next, TxIdle)

  always_comb begin
    case (state)
      TxStart: txd = 1'b0;
      TxData: txd = shifter[0];
      default: txd = 1'b1;
    endcase
  end

endmodule
