"""The programs that Calve is compared with, each set up as docs/performance.md says."""
