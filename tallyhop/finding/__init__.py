"""What a `find` step does: gather passages, follow links, read, and weigh the ends of chains."""
