# Does it matter how the examples are picked?
base: {backend: vllm, model: qwen, limit: 2000}
grid:
  task: [pc, sc]
  select: [balanced, random, similar]
  shots: [5, 10]
  seed: [0, 1, 2]
choose_on: valid
winner: {limit: null}
