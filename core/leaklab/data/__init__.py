"""Loading and encoding tables: the bundled ones, US census samples and users' own files."""
