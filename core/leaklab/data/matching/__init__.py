"""Finding the training table's columns and values in the tables that other tools wrote."""
