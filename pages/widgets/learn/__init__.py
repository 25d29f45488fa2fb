"""The chapters of the Learn page. Every picture in them is drawn from shipped results."""
