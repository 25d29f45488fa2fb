"""From the tasks' outputs to a result's frames."""
