// Register map and types of the timer.

package timer_pkg;

  localparam logic [7:0] CtrlAddr = 8'h00;
  localparam logic [7:0] PrescaleAddr = 8'h04;
  localparam logic [7:0] CountAddr = 8'h08;
  localparam logic [7:0] CompareAddr = 8'h0c;
  localparam logic [7:0] StatusAddr = 8'h10;
  localparam logic [7:0] TimeoutAddr = 8'h14;
  localparam logic [7:0] FeedAddr = 8'h18;

  // The last field is bit 0 of CTRL.
  typedef struct packed {
    logic watchdog_enable;
    logic irq_enable;
    logic run;
  } ctrl_t;

  localparam logic [31:0] FeedKey = 32'h600d_f00d;

endpackage
