"""The benchmarks behind the headline targets: whole jobs, beside the tools that people use for them."""
