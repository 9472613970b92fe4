"""Questions about the figures in reports: which document, which cells, and what to compute from them."""
