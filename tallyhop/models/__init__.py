"""Encoders, chat models and the local model. Each is loaded when a step first needs it."""
