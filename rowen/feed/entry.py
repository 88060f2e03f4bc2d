"""The script that an agent runs for a hook."""

import site
import sys

if __name__ == "__main__":
    site.main()
    from rowen.cli.main import main

    sys.exit(main())
