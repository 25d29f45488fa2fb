"""What every layer needs: errors, settings, seeds, registries, files and wording."""
