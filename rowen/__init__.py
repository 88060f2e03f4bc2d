"""Rowen: an issue tracker for a coding agent's working process, which fills itself."""

import sys

from rowen.moved import MovedImporter

sys.meta_path.insert(0, MovedImporter())
