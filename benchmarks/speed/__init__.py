"""Our own overhead, as ratios within one run."""
