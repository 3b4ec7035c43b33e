"""A module for each kind of result: what its template shows, worked out."""
