"""Terminal tables and the HTML page, built from run folders alone."""
