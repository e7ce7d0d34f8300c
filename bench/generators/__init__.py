"""Each module makes the text or bytes of one format, from a seed."""
