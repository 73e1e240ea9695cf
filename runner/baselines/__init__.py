"""Published figures, linear models and fine-tuned encoders."""
