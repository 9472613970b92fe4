"""Files become blocks, then records with fields, then passages, and are kept in step with a store."""
