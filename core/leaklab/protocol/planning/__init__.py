"""From a study's or an audit's settings to its tasks."""
