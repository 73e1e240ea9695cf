"""Metrics, their uncertainty, and cost."""
