"""Charts as plain data, and their two renderers: Plotly for the screen and Matplotlib for print."""
