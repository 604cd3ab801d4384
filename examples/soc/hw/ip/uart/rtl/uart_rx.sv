// Receiver: finds the start bit and samples each bit near its middle.

`include "tarn_macros.svh"

module uart_rx
  import uart_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  logic        baud_tick,
  input  logic        rx_line,
  output logic [7:0]  rx_byte,
  output logic        rx_done,
  output logic        rx_bad_stop
);

  rx_state_t state, state_next;
  logic [3:0] phase;
  logic [2:0] bit_index;
  logic [1:0] line_sync;
  logic level, start_seen, sample;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) line_sync <= 2'b00;
    else line_sync <= {line_sync[0], rx_line};
  end

  assign level = line_sync[1];
  assign start_seen = ctrl.rx_enable && !level;
  assign sample = baud_tick && phase == 4'd7;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) phase <= '0;
    else if (state == RxIdle) phase <= '0;
    else if (baud_tick) phase <= phase + 4'd1;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) bit_index <= '0;
    else if (state != RxData) bit_index <= '0;
    else if (sample) bit_index <= bit_index + 3'd1;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) rx_byte <= '0;
    else if (state == RxData && sample) rx_byte <= {level, rx_byte[7:1]};
  end

  always_comb begin
    state_next = state;
    case (state)
      RxIdle: if (start_seen) state_next = RxStart;
      RxStart: if (sample) state_next = RxData;
      RxData: if (sample && bit_index == 3'd7) state_next = RxStop;
      RxStop: if (sample) state_next = RxIdle;
      default: state_next = RxIdle;
    endcase
  end

  `TARN_FLOP(state, state_next, RxIdle)

  assign rx_done = state == RxStop && sample;
  assign rx_bad_stop = state == RxStop && sample && !level;

endmodule
