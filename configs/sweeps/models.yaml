# Open models against the linear baselines, plain and calibrated, on the full test sets.
# kazllm and sherkala are gated: accept their licences and run `hf auth login` first.
base: {backend: vllm, shots: 5}
cases:
  - {model: qwen}
  - {model: qwen-kk}
  - {model: kazllm}
  - {model: sherkala}
  - {backend: baseline, model: tfidf-lr}
  - {backend: baseline, model: svm}
grid:
  task: [pc, sc]
  calibrate: [0, 2000]
