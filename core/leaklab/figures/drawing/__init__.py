"""Charts described without a library, and their renderers for screen and print."""
