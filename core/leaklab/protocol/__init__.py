"""The protocol: settings become tasks (planning), which run (steps) into a result (assembly)."""
