// Register map and types of the interrupt controller.

package intc_pkg;

  localparam logic [7:0] CtrlAddr = 8'h00;
  localparam logic [7:0] EnableAddr = 8'h04;
  localparam logic [7:0] EdgeAddr = 8'h08;
  localparam logic [7:0] UrgentAddr = 8'h0c;
  localparam logic [7:0] PendingAddr = 8'h10;
  localparam logic [7:0] TakeAddr = 8'h14;
  localparam logic [7:0] RetireAddr = 8'h18;

  // The last field is bit 0 of CTRL.
  typedef struct packed {
    logic global_enable;
  } ctrl_t;

  typedef logic [7:0] lines_t;

endpackage
