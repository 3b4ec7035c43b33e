"""What the statements imply beyond one weight vector.

``evidence`` tests which statements can hold together, and ``plain_conflicts`` and ``repair`` build
on it. ``polytope`` bounds linear functions over all compatible weights, and ``relations``,
``winners``, ``sampling`` (with ``walk``) and ``acceptability`` build on that.
``conflict_result``, ``robust_result`` and ``resampling`` hold what users get.
"""
