// Picks the line that the processor should handle next.

module intc_arbiter
  import intc_pkg::*;
(
  input  ctrl_t       ctrl,
  input  lines_t      pending,
  input  lines_t      enable,
  input  lines_t      urgent,
  input  lines_t      in_service,
  output logic        found,
  output logic [2:0]  winner
);

  lines_t eligible, urgent_lines, normal_lines, contenders;

  assign eligible = pending & enable;
  assign urgent_lines = eligible & urgent;
  assign normal_lines = eligible & ~urgent;
  assign contenders = |urgent_lines ? urgent_lines : normal_lines;
  assign found = |contenders;

  always_comb begin
    winner = '0;
    for (int i = 0; i < 8; i++) begin
      if (contenders[i]) winner = 3'(i);
    end
  end

endmodule
