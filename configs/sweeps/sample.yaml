# A quick trial on a CPU: a tiny model on the bundled sample.
base: {backend: transformers, model: smol, data: sample, task: pc}
grid:
  shots: [0, 4]
  prompt: [en, en-words]
  seed: [0, 1]
