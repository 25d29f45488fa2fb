"""Saved results, jobs and their formats."""
