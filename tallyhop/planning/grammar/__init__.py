"""The planner that needs no model. It knows English, and learns a collection only from its catalog."""
