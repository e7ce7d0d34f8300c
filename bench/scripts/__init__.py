"""Programs that time themselves, each in a process of its own and most in a peer's environment."""
