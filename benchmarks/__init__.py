"""Speed and memory, as ratios measured side by side. Run them on a quiet machine."""
