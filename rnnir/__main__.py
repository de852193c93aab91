"""`python -m rnnir` is the `rnnir` command."""

from rnnir.cli import main

main()
