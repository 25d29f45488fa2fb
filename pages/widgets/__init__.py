"""Widgets and helpers that the pages share."""
