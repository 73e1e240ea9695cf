"""What stays on disk: the response cache and run folders."""
