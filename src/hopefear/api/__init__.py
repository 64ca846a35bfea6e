"""The verbs. Import them from `hopefear`."""
