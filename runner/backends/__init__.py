"""Engines that answer requests. They know nothing of sentiment."""
