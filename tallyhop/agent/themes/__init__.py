"""Questions about what a set's free text is about, where no field says."""
