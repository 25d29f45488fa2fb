"""What is said and shown of a result: its outline, sentences, tables, charts and exports."""
