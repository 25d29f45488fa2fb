"""An audit of a synthetic table that any tool made: its plan, its controls and its verdict."""
