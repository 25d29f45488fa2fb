"""Small things that every layer uses: errors, seeds, settings, paths and the registry type."""
