"""Documents that retrievers found for queries, of which the order counts and not one winner."""
