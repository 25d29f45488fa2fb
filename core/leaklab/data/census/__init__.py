"""The American Community Survey: its codes, its downloads and folktables' tasks."""
