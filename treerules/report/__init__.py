"""The document that a compliance reviewer signs."""
