// Top level: decodes the register bus and gathers the interrupts.

module tarn_top (
  input  logic        clk,
  input  logic        rst_n,
  input  logic        bus_valid,
  input  logic        write,
  input  logic [11:0] bus_addr,
  input  logic [31:0] wdata,
  output logic [31:0] bus_rdata,
  output logic        bus_error,
  input  logic        debug_halt,
  input  logic [2:0]  external_irq,
  output logic        cpu_irq,
  output logic        wake_request,
  output logic        reset_request,
  input  logic        rxd,
  output logic        txd,
  output logic        pwm,
  input  logic [15:0] pad_in,
  output logic [15:0] pad_out,
  output logic [15:0] pad_drive,
  input  logic        miso,
  output logic        sck,
  output logic        mosi,
  output logic [3:0]  cs_n,
  input  logic        peripheral_ready,
  input  logic        mem_ready,
  input  logic        mem_error,
  input  logic [31:0] mem_rdata,
  output logic        mem_valid,
  output logic        mem_write,
  output logic [31:0] mem_addr,
  output logic [31:0] mem_wdata
);

  logic [7:0] addr, lines;
  logic [3:0] page;
  logic [5:0] selects;
  logic [31:0] responses[6];
  logic uart_irq, timer_irq, gpio_irq, spi_irq, dma_irq, wake, cpu_wake;

  // Each IP has a page of 256 bytes.
  assign page = bus_addr[11:8];
  assign addr = bus_addr[7:0];
  assign selects = bus_valid ? 6'd1 << page : '0;
  assign bus_error = bus_valid && page > 4'd5;
  assign bus_rdata = |selects ? responses[page[2:0]] : '0;

  assign lines = {external_irq, gpio_irq, dma_irq, spi_irq, uart_irq, timer_irq};
  assign wake_request = wake || cpu_wake;

  uart u_uart (.sel(selects[0]), .rdata(responses[0]), .irq(uart_irq), .*);
  timer u_timer (.sel(selects[1]), .rdata(responses[1]), .irq(timer_irq), .*);
  gpio u_gpio (.sel(selects[2]), .rdata(responses[2]), .irq(gpio_irq), .*);
  spi u_spi (.sel(selects[3]), .rdata(responses[3]), .irq(spi_irq), .*);
  dma u_dma (.sel(selects[4]), .rdata(responses[4]), .irq(dma_irq), .*);
  intc u_intc (.sel(selects[5]), .rdata(responses[5]), .*);

endmodule
