"""Evaluate LLMs and baselines on Kazakh review sentiment."""
