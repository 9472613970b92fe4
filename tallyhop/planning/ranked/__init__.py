"""The planner that ranks: it links a question to the tables, proposes many queries, and scores them."""
