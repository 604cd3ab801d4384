# Compares classifiers of network flows, as in the Trojan-detection paper:
#   rtlens train configs/paper/flows.yaml data=flows.csv out=runs/flows
task: flows
models: [logistic, tree, forest, boosting, mlp, cnn, rnn, anomaly, hybrid]
features:
  top: [10, 12, all] # the paper's two phases and no selection; the validation rows choose
split:
  test: 0.2
  validation: 0.15 # of the training rows
