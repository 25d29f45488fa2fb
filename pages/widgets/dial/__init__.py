"""The overfitting dial, on which Compare opens."""
