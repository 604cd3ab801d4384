// Brings the pads into our clock domain and debounces them.

module gpio_filter
  import gpio_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  ctrl_t       ctrl,
  input  pins_t       pad_in,
  output pins_t       level
);

  pins_t synced, newest, older, steady, debounced;
  logic [9:0] interval;
  logic take_sample;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) synced <= '0;
    else synced <= pad_in;
  end

  assign take_sample = interval == 10'd63;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) interval <= '0;
    else if (take_sample) interval <= '0;
    else interval <= interval + 10'd1;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) newest <= '0;
    else if (take_sample) newest <= synced;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) older <= '0;
    else if (take_sample) older <= newest;
  end

  // A pin is steady when its samples aggree.
  assign steady = ~(newest ^ older);

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) debounced <= '0;
    else debounced <= (steady & newest) | (~steady & debounced);
  end

  assign level = ctrl.filter_enable ? debounced : synced;

endmodule
