"""The user's own generators, targets and attacks, and how they get into the registries."""
