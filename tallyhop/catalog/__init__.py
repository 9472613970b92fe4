"""What a collection holds: its kinds, their tables, and how they refer to each other."""
