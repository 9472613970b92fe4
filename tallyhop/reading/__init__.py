"""Read one thing from each record: with the encoders, or with a chat model."""
