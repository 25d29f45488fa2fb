"""Import this module to load or compile both forest kernels before a study needs them."""

import numpy as np

from leaklab.models.forest import attacker

for _values in (np.eye(2), np.eye(2, 1)):
    attacker.class_probabilities("leaklab", _values, np.arange(2), _values, seed=0)
