// Waits for a device's answer, and gives up with an error after a long time.
module bridge (input logic clk_i, rst_ni, valid_i, answer_i, input logic [31:0] data_i,
               output logic valid_o, error_o, output logic [31:0] data_o);
  typedef enum logic [1:0] {Idle, Waiting, Failed} state_e;
  state_e state_d, state_q;
  logic [23:0] timer_d, timer_q;

  always_comb begin
    state_d = state_q;
    timer_d = '0;
    unique case (state_q)
      Idle: if (valid_i) state_d = Waiting;
      Waiting: begin
        timer_d = timer_q + 1;
        if (answer_i) state_d = Idle;
        else if (timer_q == 24'd5000000) state_d = Failed;
      end
      default: state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i or negedge rst_ni)
    if (!rst_ni) begin
      state_q <= Idle;
      timer_q <= '0;
    end else begin
      state_q <= state_d;
      timer_q <= timer_d;
    end

  assign valid_o = state_q == Waiting;
  assign error_o = state_q == Failed;
  assign data_o = error_o ? '0 : data_i;
endmodule
