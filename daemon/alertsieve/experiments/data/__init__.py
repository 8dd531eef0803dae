"""Reading the tables and logs that experiments run on."""
