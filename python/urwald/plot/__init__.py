"""Pictures of a fitted forest. Each function draws on `ax`, or on a new figure, and returns it.

They need matplotlib (the ``plot`` extra), which is imported when one is called.
"""

from urwald.plot._importance import importance
from urwald.plot._oob_curve import oob_curve
from urwald.plot._proximity import proximity
from urwald.plot._tree import tree

__all__ = ["importance", "oob_curve", "proximity", "tree"]
