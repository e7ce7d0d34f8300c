"""A group is a function from a Setup to rows, and an entry in bench/__main__.py."""
