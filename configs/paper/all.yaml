# Every experiment of the RTLocating paper, from a clone of OpenTitan. See docs/reproducing.md.
#
#   git clone https://github.com/lowRISC/opentitan
#   rtlens sweep configs/paper/all.yaml
#   rtlens report runs/paper
#
# `rtlens report` finds its rows by these variants' names.
base: rtlocating.yaml
out: runs/paper
repository: opentitan
mining: ../data/opentitan.yaml

settings:
  data: data/opentitan
  splits: [test]
  # One fine-tune serves all three seeds. With text.seed=-1 each seed has its own.
  text.seed: 36
seeds: [36, 37, 38]
grid:
  anonymise: [false, true]  # Figure 5

variants:
  # Table 2, with the baselines; Figure 3's single views; Figure 4.
  rtlocating: {}

  # Figure 3. These share the encoders above, and train only a router.
  without-text:   {anonymise: false, rankers: [model], router.without: text}
  without-local:  {anonymise: false, rankers: [model], router.without: local}
  without-glide:  {anonymise: false, rankers: [model], router.without: glide}
  static:         {anonymise: false, rankers: [model], router.epochs: 0}
  # Only three biases learn, which needs a higher learning rate.
  static-learned: {anonymise: false, rankers: [model], router.adaptive: false, router.lr: 0.03}

  # Our own models.
  lite: {seed: 36, rankers: [model], trained: lite}
  full: {seed: 36, rankers: [model], trained: full, optional: true}

  # Text encoders off the shelf. An optional row whose weights are unavailable says "not run".
  minilm: {seed: 36, rankers: [model], base: off-the-shelf.yaml}
  roberta:
    {seed: 36, rankers: [model], base: off-the-shelf.yaml, optional: true, anonymise: false,
     text.model: FacebookAI/roberta-base}
  codebert:
    {seed: 36, rankers: [model], base: off-the-shelf.yaml, optional: true,
     text.model: microsoft/codebert-base}
  graphcodebert:
    {seed: 36, rankers: [model], base: off-the-shelf.yaml, optional: true,
     text.model: microsoft/graphcodebert-base}
  unixcoder:
    {seed: 36, rankers: [model], base: off-the-shelf.yaml, optional: true,
     text.model: microsoft/unixcoder-base}

  # Fine-tuned, which would take a CPU many hours each: device=cpu runs them anyway.
  codebert-tuned:
    {seed: 36, rankers: [model], model: text, optional: true, device: cuda,
     text.model: microsoft/codebert-base}
  graphcodebert-tuned:
    {seed: 36, rankers: [model], model: text, optional: true, device: cuda,
     text.model: microsoft/graphcodebert-base}
  unixcoder-tuned:
    {seed: 36, rankers: [hybrid], model: text, optional: true, device: cuda,
     text.model: microsoft/unixcoder-base}
