"""What everything runs on: arrays, compiled kernels, threads, disk and clusters."""
