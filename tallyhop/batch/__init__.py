"""Answer many questions, keep each answer, and go on after a stop."""
