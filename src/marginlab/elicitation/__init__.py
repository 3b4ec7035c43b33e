"""The interactive method: find the best action from a decision maker's answers, and prove it.

Start at ``dialogue``. Its ``history`` is a list of ``steps``, each with the ``statements`` made and
the ``stage`` reached. ``actions`` holds what is chosen among, ``margin`` gives the weights, and
``regret`` the recommendation, its bound and the next question. Where answers may be slips,
``mistakes`` recommends and asks, and ``regret`` proves the bound on the answers that are kept.
``saved`` writes and reads a dialogue's file.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
