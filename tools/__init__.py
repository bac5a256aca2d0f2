"""What ./dev runs to set up, lint, soak and package."""
