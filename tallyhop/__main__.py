"""`python -m tallyhop`."""

from tallyhop.interfaces.cli import main

main()
