"""Generators, behind one registry."""
