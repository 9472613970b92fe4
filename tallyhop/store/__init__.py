"""The Store protocol and its back ends."""
