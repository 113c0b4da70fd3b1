import sys

from bkmref.cli import main

sys.exit(main())
