"""Sphinx settings. The build needs no network: sphinx-build -W docs docs/_build"""

import skseed

project = "skseed"
author = "The skseed developers"
copyright = author
release = skseed.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
# `SeedSelector` in single backticks links to its page, anywhere.
default_role = "py:obj"
rst_prolog = ".. currentmodule:: skseed"

autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "download_all_examples": False,
    "remove_config_comments": True,
    "within_subsection_order": "FileNameSortKey",
}

html_theme_options = {
    "description": "Choose the few rows worth labelling, and label the rest.",
    "page_width": "1100px",
    "sidebar_width": "240px",
}


def escape_shapes(app, what, name, obj, options, lines):
    """Keep the last word of "ndarray of shape (n_features_in_,)" from being read as a link."""
    lines[:] = [line.replace("(n_features_in_,", r"(n_features_in\_,") for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", escape_shapes)
