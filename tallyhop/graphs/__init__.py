"""LangGraph state and wiring. The thinking lives in `tallyhop.agent`."""
