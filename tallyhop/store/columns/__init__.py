"""Large tables of the embedded store. Each is a Parquet file, whose rows become records only when asked for."""
