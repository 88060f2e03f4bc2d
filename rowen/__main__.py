"""The `rowen` program. The plugin runs it at every tool call, so a hook skips the usual start."""

import sys


def main() -> int:
    if len(sys.argv) == 3 and sys.argv[1] == "hook":
        from rowen.feed import quick

        if sys.argv[2] in quick.EVENTS and (home := quick.usual_home()):
            quick.run_hook(home, sys.argv[2], "claude")
            return 0
    from rowen.cli import main as command_line

    return command_line.main()


if __name__ == "__main__":
    sys.exit(main())
