"""An audit's one verdict: what was found, the rules that weigh it, and its wording."""
