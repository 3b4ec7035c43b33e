"""The command line: one module a command, each with ``add_arguments`` and ``run``.

``--help`` must load no numerical library. So commands use the names of ``marginlab`` and of its
lazy folders as attributes, and import anything else inside the function that needs it.
"""
