"""What can be done with a collection, as functions of its `Resources`. Every interface calls these."""
