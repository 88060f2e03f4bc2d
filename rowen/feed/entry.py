"""The script that an agent runs: `python -P -S entry.py hook EVENT --agent AGENT --home DIR`.

With `-S`, Python has not yet looked for installed packages. Most calls end before that is needed.
"""

import os
import sys

if __name__ == "__main__":
    above_package = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    sys.path.append(above_package)
    from rowen.feed.quick import run_hook

    _, _, event, _, agent, _, home = sys.argv
    run_hook(home, event, agent)
