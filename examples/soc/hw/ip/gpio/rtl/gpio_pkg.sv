// Register map and types of the general-purpose pins.

package gpio_pkg;

  localparam logic [7:0] CtrlAddr = 8'h00;
  localparam logic [7:0] OutAddr = 8'h04;
  localparam logic [7:0] SetAddr = 8'h08;
  localparam logic [7:0] ClearAddr = 8'h0c;
  localparam logic [7:0] DirectionAddr = 8'h10;
  localparam logic [7:0] InAddr = 8'h14;
  localparam logic [7:0] RiseAddr = 8'h18;
  localparam logic [7:0] FallAddr = 8'h1c;
  localparam logic [7:0] PendingAddr = 8'h20;

  // The last field is bit 0 of CTRL.
  typedef struct packed {
    logic filter_enable;
  } ctrl_t;

  typedef logic [15:0] pins_t;

endpackage
