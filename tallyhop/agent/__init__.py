"""What the nodes of the ask graph do: ground, plan, check, run, assess, write and verify."""
