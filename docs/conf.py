"""The manual as a site. From the repository's root: sphinx-build -W -c docs . site

The sources are the pages as a Git host shows them, with the README as the first.
"""

import re
import shutil
from pathlib import Path

from pygments.lexers import TextLexer

import marginlab

project = "marginlab"
release = marginlab.__version__
copyright = "The marginlab developers"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.mathjax"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/api/*.rst"]
exclude_patterns = [".*", "site"]
html_theme = "furo"
html_title = f"marginlab {release}"
html_copy_source = False
smartquotes = False  # docstrings quote Python strings

myst_heading_anchors = 3
myst_fence_as_directive = ["math"]

autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_inherit_docstrings = False
napoleon_numpy_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"


def add_navigation(app, name, source):
    """The README's lists of pages, one for each kind of user, are also the sidebar."""
    if name != root_doc:
        return
    manual = source[0].partition("\n## Manual\n")[2]
    for caption, links in re.findall(r"^\| \*\*(.+?)\*\* \|(.*)", manual, re.M):
        pages = "\n".join(re.findall(r"\]\((.+?)\.md\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def add_reference(app, name, source):
    if name == "docs/api":
        source[0] += "\n```{toctree}\n:hidden:\n:glob:\n\napi/*\n```\n"


def typeset(app, what, name, member, options, lines):
    """Set a builder's mathematics as a formula. Elsewhere, * and | are mathematics, not markup."""
    formulation = marginlab.formulations().get(name.removeprefix("marginlab_models."))
    if formulation:
        rows = [f"   {row}" for row in formulation.latex().splitlines()[1:-1]]
        lines[:] = [formulation.summary, "", ".. math::", "", *rows, ""]
        lines += [*formulation.notes.splitlines(), "", f"Source: {formulation.source}"]
    for k, line in enumerate(lines):
        lines[k] = re.sub(r"(``.*?``)|[*|]", lambda found: found[1] or "\\" + found[0], line)
    if lines and what in ("attribute", "property"):
        lines[0] = f": {lines[0]}"  # Napoleon takes the words before a first colon for a type


def add_index(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.add_lexer("output", TextLexer)
    app.connect("source-read", add_navigation)
    app.connect("source-read", add_reference)
    app.connect("autodoc-process-docstring", typeset, priority=400)
    app.connect("build-finished", add_index)
