"""One package for each language. A front end only lowers."""
