// Interrupt controller for eight lines on two priority levels: registers.

`include "tarn_macros.svh"

module intc
  import intc_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  logic        sel,
  input  logic        write,
  input  logic [7:0]  addr,
  input  logic [31:0] wdata,
  output logic [31:0] rdata,
  input  lines_t      lines,
  output logic        cpu_irq,
  output logic        cpu_wake
);

  ctrl_t ctrl;
  lines_t enable, edge_mode, urgent, pending, in_service, taken, retired;
  logic ctrl_write, enable_write, edge_write, urgent_write, take, retire, found;
  logic [2:0] winner;

  assign ctrl_write = `TARN_WRITE(CtrlAddr);
  assign enable_write = `TARN_WRITE(EnableAddr);
  assign edge_write = `TARN_WRITE(EdgeAddr);
  assign urgent_write = `TARN_WRITE(UrgentAddr);

  // A handler reads TAKE to learn its line, and writes that number to RETIRE when it is done.
  assign take = `TARN_READ(TakeAddr);
  assign retire = `TARN_WRITE(RetireAddr);
  assign taken = take ? 8'd1 << winner : '0;
  assign retired = retire ? '1 : '0;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) ctrl <= '0;
    else if (ctrl_write) ctrl <= wdata[$bits(ctrl_t)-1:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) enable <= '1;
    else if (enable_write) enable <= wdata[7:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) edge_mode <= '0;
    else if (edge_write) edge_mode <= wdata[7:0];
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) urgent <= '0;
    else if (urgent_write) urgent <= wdata[7:0];
  end

  assign cpu_irq = found && ctrl.global_enable;
  assign cpu_wake = cpu_irq;

  always_comb begin
    case (addr)
      CtrlAddr: rdata = 32'(ctrl);
      EnableAddr: rdata = 32'(enable);
      EdgeAddr: rdata = 32'(edge_mode);
      UrgentAddr: rdata = 32'(urgent);
      PendingAddr: rdata = 32'(pending);
      TakeAddr: rdata = 32'(winner);
      default: rdata = '0;
    endcase
  end

  intc_capture u_capture (
    .clk(clk),
    .rst_n(rst_n),
    .lines(lines),
    .edge_mode(edge_mode),
    .taken(taken),
    .retired(retired),
    .pending(pending),
    .in_service(in_service)
  );

  intc_arbiter u_arbiter (
    .ctrl(ctrl),
    .pending(pending),
    .enable(enable),
    .urgent(urgent),
    .in_service(in_service),
    .found(found),
    .winner(winner)
  );

endmodule
