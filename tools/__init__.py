"""What ./dev runs to set up and to lint."""
