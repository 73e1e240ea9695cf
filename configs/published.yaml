# Test-set results of Yeshpanov and Varol (2024), arXiv:2403.19335, to the two digits printed there.
# Each list is accuracy, macro precision, macro recall, macro-F1.
pc:
  training_counts: [23951, 110417]
  results:
    mBERT: {ros: [0.84, 0.74, 0.83, 0.77], rus: [0.85, 0.76, 0.82, 0.78], ib: [0.89, 0.82, 0.79, 0.80]}
    XLM-R: {ros: [0.86, 0.76, 0.83, 0.79], rus: [0.85, 0.75, 0.83, 0.78], ib: [0.89, 0.81, 0.81, 0.81]}
    RemBERT: {ros: [0.88, 0.79, 0.82, 0.81], rus: [0.87, 0.78, 0.82, 0.80], ib: [0.89, 0.81, 0.82, 0.81]}
    mBART-50: {ros: [0.87, 0.77, 0.79, 0.78], rus: [0.81, 0.72, 0.81, 0.74], ib: [0.89, 0.82, 0.78, 0.80]}
  best:
    model: RemBERT
    train: ib
    confusion:  # rows gold, columns predicted
      - [2155, 838]
      - [1036, 12768]
    by_domain:
      appstore: [0.87, 0.80, 0.81, 0.80]
      bookstore: [0.86, 0.75, 0.80, 0.77]
      mapping: [0.92, 0.84, 0.88, 0.86]
      market: [0.97, 0.84, 0.91, 0.87]
sc:
  training_counts: [20031, 3920, 5758, 9115, 101302]
  results:
    mBERT: {ros: [0.67, 0.34, 0.36, 0.35], rus: [0.63, 0.35, 0.39, 0.36], ib: [0.77, 0.44, 0.36, 0.37]}
    XLM-R: {ros: [0.58, 0.36, 0.42, 0.36], rus: [0.66, 0.36, 0.41, 0.37], ib: [0.77, 0.42, 0.37, 0.39]}
    RemBERT: {ros: [0.73, 0.37, 0.36, 0.36], rus: [0.62, 0.35, 0.40, 0.35], ib: [0.76, 0.41, 0.38, 0.39]}
    mBART-50: {ros: [0.74, 0.36, 0.34, 0.35], rus: [0.55, 0.36, 0.41, 0.34], ib: [0.77, 0.42, 0.37, 0.38]}
  best:
    model: RemBERT
    train: ib
    confusion:
      - [1379, 145, 132, 64, 784]
      - [182, 55, 56, 25, 172]
      - [173, 54, 118, 65, 310]
      - [110, 39, 90, 169, 731]
      - [564, 59, 165, 297, 11578]
    by_domain:
      appstore: [0.74, 0.41, 0.37, 0.38]
      bookstore: [0.73, 0.34, 0.32, 0.32]
      mapping: [0.80, 0.42, 0.41, 0.41]
      market: [0.82, 0.43, 0.41, 0.42]
