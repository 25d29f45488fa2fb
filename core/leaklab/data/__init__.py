"""Tables: their schema, the shipped ones, the census and users' own files."""
