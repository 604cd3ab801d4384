// Register map and types of the UART.

package uart_pkg;

  localparam logic [7:0] CtrlAddr = 8'h00;
  localparam logic [7:0] DivisorAddr = 8'h04;
  localparam logic [7:0] DataAddr = 8'h08;
  localparam logic [7:0] StatusAddr = 8'h0c;

  // The last field is bit 0 of CTRL.
  typedef struct packed {
    logic rx_enable;
    logic tx_enable;
  } ctrl_t;

  typedef enum logic [2:0] {
    TxIdle,
    TxStart,
    TxData,
    TxStop
  } tx_state_t;

  typedef enum logic [1:0] {
    RxIdle,
    RxStart,
    RxData,
    RxStop
  } rx_state_t;

endpackage
