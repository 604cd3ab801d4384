// Register map and types of the DMA engine.

package dma_pkg;

  localparam logic [7:0] CtrlAddr = 8'h00;
  localparam logic [7:0] SourceAddr = 8'h04;
  localparam logic [7:0] DestinationAddr = 8'h08;
  localparam logic [7:0] LengthAddr = 8'h0c;
  localparam logic [7:0] CommandAddr = 8'h10;
  localparam logic [7:0] StatusAddr = 8'h14;

  // The last field is bit 0 of CTRL.
  typedef struct packed {
    logic irq_enable;
  } ctrl_t;

  typedef enum logic [2:0] {
    Idle,
    Fetch,
    Store,
    Finish
  } state_t;

endpackage
