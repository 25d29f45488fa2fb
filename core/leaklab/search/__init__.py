"""The search behind `leaklab synthesize`: from a real table to a release that passes its audit."""
