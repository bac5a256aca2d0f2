"""Benchmarks that run Calve beside its peers. Run them with ./dev bench."""
