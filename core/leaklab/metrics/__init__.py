"""Metrics, and the statistics that test them."""
