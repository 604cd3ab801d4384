// Register map and types of the SPI controller.

package spi_pkg;

  localparam logic [7:0] CtrlAddr = 8'h00;
  localparam logic [7:0] DividerAddr = 8'h04;
  localparam logic [7:0] TargetAddr = 8'h08;
  localparam logic [7:0] DataAddr = 8'h0c;
  localparam logic [7:0] StatusAddr = 8'h10;

  // The last field is bit 0 of CTRL.
  typedef struct packed {
    logic irq_enable;
    logic enable;
  } ctrl_t;

  typedef enum logic [2:0] {
    Idle,
    Setup,
    Transfer,
    Hold
  } state_t;

endpackage
