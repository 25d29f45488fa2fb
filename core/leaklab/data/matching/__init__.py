"""Preparing an audit's three tables, so that every released column and row is accounted for."""
