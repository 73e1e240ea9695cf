# How many examples help?
base: {backend: vllm, model: qwen, limit: 2000}
grid:
  task: [pc, sc]
  shots: [0, 5, 10, 20]
  seed: [0, 1, 2]
choose_on: valid
winner: {limit: null}
