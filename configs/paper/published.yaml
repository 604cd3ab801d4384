# The figures that Xing et al. publish in "RTLocating: Intent-aware RTL Localization for Hardware
# Design Iteration", and the runs that `rtlens report` sets beside them. It is built into the program.
#
# `ours` is NAME/RANKER: a run's name and one of its rankers. `paper` lists MRR, MAP, R@1, R@5, R@10,
# H@1, H@5 and H@10, rates as percentages, with ~ for what the paper does not give.
model: rtlocating
device: NVIDIA H20
not_run: >- # the note of a table with such a row
  A row is not run if no finished run has its name; rtlens sweep --status gives the cause. In our
  published results, the weights of CodeBERT, GraphCodeBERT and UniXcoder could not be downloaded.

dataset: # sections 5 and 6.1: requests, pairs
  train: [~, 9700]
  validation: [~, 2035]
  test: [~, 1848]
  total: [1905, 13583]

table1: # `paper`: IPs, share
  - {label: Lightweight, lines: under 1k, below: 1000, paper: [6, 16.2]}
  - {label: Small/utility, lines: 1k to 5k, below: 5000, paper: [15, 40.6]}
  - {label: Medium-scale, lines: 5k to 10k, below: 10000, paper: [8, 21.6]}
  - {label: Large-scale, lines: 10k to 20k, below: 20000, paper: [6, 16.2]}
  - {label: High-complexity, lines: 20k and over, paper: [2, 5.4]}
lines: [37, 237796, 1906, 4482, 8954, 32155] # appendix B.1: IPs, total, the quartiles, the largest

table2:
  - group: Lexical and general dense retrievers
  - {label: BM25, ours: rtlocating/bm25, baseline: true, paper: [0.421, 0.292, 8.33, 28.02, 33.90, 28.18, 59.09, 65.45]}
  - {label: "MiniLM, off the shelf", ours: minilm/model, baseline: true, paper: [0.373, 0.229, 7.39, 25.56, 31.04, 22.73, 54.55, 64.55]}
  - group: Models pretrained on code
  - {label: "CodeBERT, off the shelf", ours: codebert/model, baseline: true, paper: [0.110, 0.046, 0.86, 2.21, 4.98, 5.45, 15.45, 21.82]}
  - {label: "CodeBERT, fine-tuned", ours: codebert-tuned/model, baseline: true, paper: [0.204, 0.100, 3.08, 9.20, 11.48, 11.82, 26.36, 37.27]}
  - {label: "GraphCodeBERT, off the shelf", ours: graphcodebert/model, baseline: true, paper: [0.229, 0.115, 5.52, 10.35, 15.55, 13.64, 33.64, 43.64]}
  - {label: "GraphCodeBERT, fine-tuned", ours: graphcodebert-tuned/model, baseline: true, paper: [0.416, 0.262, 7.71, 30.37, 34.00, 26.36, 66.36, 73.64]}
  - {label: "UniXcoder, off the shelf", ours: unixcoder/model, baseline: true, paper: [0.334, 0.173, 5.74, 16.66, 24.08, 24.55, 55.45, 64.55]}
  - {label: "UniXcoder, fine-tuned", ours: unixcoder-tuned/model, baseline: true, paper: [0.427, 0.250, 8.01, 26.49, 34.67, 32.73, 64.55, 73.64]}
  - group: Sparse and dense hybrid
  - {label: "BM25 + UniXcoder, fine-tuned", ours: unixcoder-tuned/hybrid, baseline: true, paper: [0.462, 0.324, 9.03, 29.10, 35.45, 31.82, 60.91, 72.73]}
  - group: The paper's model
  - {label: RTLocating, ours: rtlocating/model, paper: [0.568, 0.360, 15.08, 32.42, 36.34, 48.18, 70.00, 73.64]}
  - group: Our other baselines
  - {label: Longest block first, ours: rtlocating/longest, baseline: true}
  - {label: "BM25, identifiers split", ours: rtlocating/bm25_split, baseline: true}
  - {label: "BM25, split and stemmed", ours: rtlocating/bm25_stemmed, baseline: true}
  - {label: "RoBERTa, off the shelf", ours: roberta/model, baseline: true}
  - {label: "MiniLM, fine-tuned", ours: rtlocating/text, baseline: true}
  - {label: "BM25 + MiniLM, fine-tuned", ours: rtlocating/hybrid, baseline: true}
  - group: Our models
  - {label: rtlens lite, ours: lite/model}
  - {label: rtlens full, ours: full/model}
gains: [22.9, 11.1, 67.0, 6.7, 2.5, 47.2, 5.5, 0.0] # Table 2's last row, in percent

table3: # `paper`: millions of parameters, milliseconds
  - {label: CodeBERT, ours: codebert/model, paper: [124.65, 7.23]}
  - {label: GraphCodeBERT, ours: graphcodebert/model, paper: [124.65, 7.14]}
  - {label: UniXcoder, ours: unixcoder/model, paper: [125.93, 7.15]}
  - {label: BM25 + UniXcoder, ours: unixcoder-tuned/hybrid, paper: [125.93, 14.32]}
  - {label: RTLocating, ours: rtlocating/model, paper: [23.04, 6.25]}
  - {label: "RoBERTa, CodeBERT's architecture", ours: roberta/model}
  - {label: MiniLM, ours: minilm/model}
  - {label: rtlens lite, ours: lite/model}
  - {label: rtlens full, ours: full/model}

table5:
  - {label: Cryptography and security, ips: [aes, hmac, kmac, keymgr, csrng]}
  - {label: Computing, ips: [otbn]}
  - {label: Infrastructure, ips: [tlul, prim]}
  - {label: Storage and life cycle, ips: [flash_ctrl, otp_ctrl, lc_ctrl, sram_ctrl]}
  - {label: Peripherals and debugging, ips: [spi_host, spi_device, i2c, uart, usbdev, rv_dm]}
  - {label: Not in the paper's table}

table6:
  - {label: The label is right, paper: [98.0]}
  - {label: The old and new behaviour are faithful, paper: [95.0]}
  - {label: The context is grounded, paper: [96.0]}
  - {label: The message supports the intention, paper: [99.0]}
  - {label: The blocks agree with the diff, paper: [97.0]}

table7: [25, 0, 9, 17.1, 33.2, 54.8, 110, 428] # snapshots, min, median, mean, P90, P95, max, total

table8: # `ours`: a key of statistics.json; `paper`: min, median, mean, max
  - group: All snapshots, as mined
  - {label: Snapshots, ours: snapshots, paper: [5, 71, 88.0, 389]}
  - {label: Mean nodes, ours: mean_nodes, paper: [38.2, 278.8, 418.5, 1980.1]}
  - {label: Mean edges, ours: mean_edges, paper: [231, 18607, 173633, 1682282]}
  - {label: "Mean edges, linking drivers to readers by name", ours: mean_edges_by_name}
  - {label: "Mean edges, linking all that mention a name", ours: mean_edges_by_mention}
  - group: The newest snapshot, with its generated files
  - {label: Nodes, ours: with_generated.nodes}
  - {label: Edges, ours: with_generated.edges}
  - {label: "Edges, linking all that mention a name", ours: with_generated.edges_by_mention}

figure3: # the figures that section 6.4 quotes
  - {label: RTLocating, ours: rtlocating/model, paper: [0.568, 0.360, 15.08, 32.42, 36.34, 48.18, 70.00, 73.64]}
  - {label: Text alone, ours: rtlocating/text, paper: [0.469, ~, 12.03]}
  - {label: Local alone, ours: rtlocating/local, paper: [0.112]}
  - {label: GLIDE alone, ours: rtlocating/glide, paper: [0.501, ~, 9.71]}
  - {label: Without text, ours: without-text/model}
  - {label: Without local, ours: without-local/model, paper: [0.54, ~, 13.60]}
  - {label: Without GLIDE, ours: without-glide/model, paper: [0.478, 0.316]}
  - {label: "Static fusion, equal", ours: static/model, paper: [0.53]}
  - {label: "Static fusion, learned", ours: static-learned/model}

figure4: # section 6.5; `paper`: requests, then the median weights of text, local and GLIDE
  - {label: "The paper's C0", paper: [~, 0.40], words: "strobe, prng, urnd, rnd, subbytes"}
  - {label: "The paper's C1", paper: [~, ~, 0.37], words: "sda, scl, arbitration, watermark"}
  - {label: "The paper's C2", paper: [~, ~, ~, 0.40], words: "dmem, bank, jedec, ecc, abort, fsm"}

figure5: # section 6.6 quotes no figures
  - {label: RTLocating, ours: rtlocating/model}
  - {label: GLIDE alone, ours: rtlocating/glide}
  - {label: Text alone, ours: rtlocating/text}
  - {label: Local alone, ours: rtlocating/local}
  - {label: Longest block first, ours: rtlocating/longest}
  - {label: BM25, ours: rtlocating/bm25}
  - {label: "BM25, split and stemmed", ours: rtlocating/bm25_stemmed}
  - {label: rtlens lite, ours: lite/model}
  - {label: rtlens full, ours: full/model}
  - {label: "BM25 + MiniLM, fine-tuned", ours: rtlocating/hybrid}
  - {label: "MiniLM, off the shelf", ours: minilm/model}
  - {label: "CodeBERT, off the shelf", ours: codebert/model}
  - {label: "CodeBERT, fine-tuned", ours: codebert-tuned/model}
  - {label: "GraphCodeBERT, off the shelf", ours: graphcodebert/model}
  - {label: "GraphCodeBERT, fine-tuned", ours: graphcodebert-tuned/model}
  - {label: "UniXcoder, off the shelf", ours: unixcoder/model}
  - {label: "UniXcoder, fine-tuned", ours: unixcoder-tuned/model}
  - {label: "BM25 + UniXcoder, fine-tuned", ours: unixcoder-tuned/hybrid}

claims: # in MRR, the first of `terms` less the second, plus the third, less the fourth
  - {label: RTLocating leads BM25, terms: [rtlocating/model, rtlocating/bm25], paper: [0.147]}
  - {label: RTLocating leads BM25 + UniXcoder, terms: [rtlocating/model, unixcoder-tuned/hybrid], paper: [0.106]}
  - {label: GLIDE alone leads text alone, terms: [rtlocating/glide, rtlocating/text], paper: [0.032]}
  - {label: Leaving GLIDE out costs accuracy, terms: [rtlocating/model, without-glide/model], paper: [0.090]}
  - {label: Leaving the local view out costs accuracy, terms: [rtlocating/model, without-local/model], paper: [0.03]}
  - {label: Routing leads static fusion with equal weights, terms: [rtlocating/model, static/model], paper: [0.04]}
  - {label: Routing leads static fusion with learned weights, terms: [rtlocating/model, static-learned/model]}
  - {label: "Anonymised, RTLocating leads BM25", terms: [rtlocating/model/anonymised, rtlocating/bm25/anonymised]}
  - {label: "Anonymised, RTLocating leads GLIDE alone", terms: [rtlocating/model/anonymised, rtlocating/glide/anonymised]}
  - label: Anonymising costs GLIDE less than it costs text
    terms: [rtlocating/text, rtlocating/text/anonymised, rtlocating/glide/anonymised, rtlocating/glide]
