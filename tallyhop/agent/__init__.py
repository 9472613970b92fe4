"""What the graphs' nodes do: a chat model's turns, a plan's steps, and the writing."""
