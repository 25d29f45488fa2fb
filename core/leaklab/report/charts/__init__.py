"""Functions that build `Chart` descriptions from a result."""
