"""Presenting a result: its outline, sentences, tables, charts and exports."""
