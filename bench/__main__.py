"""The entry point of `./dev bench`."""

import sys

from bench.runner import main

sys.exit(main())
