"""Speed and memory, as ratios taken side by side. Run one with `python -m benchmarks.NAME`."""
