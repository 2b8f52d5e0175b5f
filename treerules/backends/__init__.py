"""The forms that rules are exported as."""
