"""What each task does. A step is a pure function, and runs in a worker."""
