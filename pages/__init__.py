"""The dashboard's pages. They submit work and read results, and compute nothing."""
