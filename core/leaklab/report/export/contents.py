"""The outline under its earlier name."""

from leaklab.report.outline import outline as contents

__all__ = ["contents"]
