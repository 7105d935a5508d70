import sys

from bayeslin.cli import start

sys.exit(start())
