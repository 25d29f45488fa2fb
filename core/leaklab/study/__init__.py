"""A study: its settings, its plan of tasks, its scores and its findings."""
