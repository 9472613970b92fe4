"""Reports: a spec of questions becomes a cited document."""
