import sys

from goldtest.cli import main

sys.exit(main())
