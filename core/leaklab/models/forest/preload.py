"""Importing this loads both kernels, or compiles them, so that no study has to wait for that."""

import numpy as np

from leaklab.models.forest import attacker

for _values in (np.eye(2), np.eye(2, 1)):
    attacker.class_probabilities("leaklab", _values, np.arange(2), _values, seed=0)
