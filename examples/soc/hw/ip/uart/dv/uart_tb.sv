// Wires the UART's output to its input and checks that each byte comes back.

module uart_tb;
  import uart_pkg::*;

  logic clk = 1'b0, rst_n = 1'b0, sel = 1'b0, write = 1'b0;
  logic [7:0] addr = '0;
  logic [31:0] wdata = '0, rdata, answer;
  logic line, irq;

  uart dut (.rxd(line), .txd(line), .*);

  always #5 clk = !clk;

  task automatic bus_access(input logic is_write, input logic [7:0] offset, input logic [31:0] data);
    @(negedge clk);
    {sel, write, addr, wdata} = {1'b1, is_write, offset, data};
    #1 answer = rdata;
    @(negedge clk);
    sel = 1'b0;
  endtask

  task automatic echo(input logic [7:0] value);
    bus_access(1'b1, DataAddr, 32'(value));
    wait (irq);
    bus_access(1'b0, DataAddr, '0);
    if (answer !== 32'(value)) $fatal(1, "sent %h, received %h", value, answer);
  endtask

  initial begin
    #20 rst_n = 1'b1;
    bus_access(1'b1, DivisorAddr, 32'd7);
    bus_access(1'b1, CtrlAddr, 32'b11);
    echo(8'h55);
    echo(8'ha3);
    $display("PASS");
    $finish;
  end

  initial #1000000 $fatal(1, "timed out");

endmodule
