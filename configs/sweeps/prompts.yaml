# Which wording helps? Each prompt differs from `en`, or from its neighbour here, in one thing.
base: {backend: vllm, model: qwen, shots: 5, limit: 2000}
grid:
  task: [pc, sc]
  prompt: [en, kk-en-labels, kk, ru-en-labels, ru, en-words, en-rubric, en-mixed, en-domain, en-inline, en-reason]
  seed: [0, 1, 2]
choose_on: valid
winner: {limit: null}
