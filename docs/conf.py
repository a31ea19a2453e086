"""Builds the manual as a site. From the root of a clone, with the ``docs`` extra installed:

    sphinx-build -W -c docs . build/site

The source folder is that root, so that the pages' links are the same here as in the repository.
"""

import re
from collections import defaultdict

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.nodes import make_refnode

import distboost

project = "distboost"
release = distboost.__version__
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "validation/**.md"]
exclude_patterns = [".*", "build"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "py:obj"
nitpicky = True
# Docstrings give types in words, such as "frame".
nitpick_ignore_regex = [("py:class", ".*")]
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = napoleon_use_rtype = False
add_module_names = False
toc_object_entries_show_parents = "hide"
smartquotes_action = "D"

html_theme = "furo"
html_show_copyright = html_copy_source = False
html_extra_path = ["site/index.html"]
html_static_path = ["site/wide.css"]
html_css_files = ["wide.css"]


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """Make the sidebar from the lists of the first page, which stays plain Markdown."""
    if page != root_doc:
        return
    for caption, body in re.findall(r"^## (.*)\n([^#]*)", source[0], re.MULTILINE):
        links = re.findall(r"^- \[(.*?)\]\((.*?)\)", body, re.MULTILINE)
        entries = "\n".join(f"{title} <{path}>" for title, path in links)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def allow_outside_navigation(app: Sphinx, doctree: nodes.document) -> None:
    """The README and the studies are reached by links alone."""
    if not app.env.docname.startswith("docs/"):
        app.env.metadata[app.env.docname]["orphan"] = True


def declare_no_type(
    app: Sphinx, what: str, name: str, member: object, options: object, lines: list[str]
) -> None:
    """Napoleon takes whatever precedes a colon in a property's first line for its type."""
    if what == "property" and lines:
        lines[0] = f": {lines[0]}"


def link_by_last_name(
    app: Sphinx, env: BuildEnvironment, node: pending_xref, text: nodes.Element
) -> nodes.reference | None:
    """A docstring may name a method of another class, or a public name without its package."""
    ending = "." + node["reftarget"].removeprefix("db.").removeprefix("distboost.")
    objects = env.domains.python_domain.objects
    found = sorted((name for name in objects if name.endswith(ending)), key=lambda n: n.count("."))
    if node["refdomain"] != "py" or not found:
        return None
    target = objects[found[0]]
    return make_refnode(app.builder, node["refdoc"], target.docname, target.node_id, text)


def link_calls(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Link code such as ``result.deselect()`` or ``plot_risk`` to its entry in the reference."""
    entries = defaultdict(list)
    for name, entry in app.env.domains.python_domain.objects.items():
        if not entry.aliased and entry.objtype != "module":
            entries[name.rpartition(".")[2]].append(entry)
    for code in list(doctree.findall(nodes.literal)):
        call = re.fullmatch(r"(db\.|result\.|model\.)?(\w+)(\(.*\))?", code.astext())
        # A bare word is as likely to be an argument or a column.
        if not call or not (call[1] or call[3] or re.search("[A-Z_]", call[2])):
            continue
        if len(found := entries[call[2]]) == 1 and not isinstance(code.parent, nodes.reference):
            link = make_refnode(app.builder, page, found[0].docname, found[0].node_id, code.copy())
            link[0] += nodes.Text(code.astext())
            code.replace_self(link)


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
    app.connect("doctree-read", allow_outside_navigation)
    app.connect("autodoc-process-docstring", declare_no_type, priority=0)
    app.connect("missing-reference", link_by_last_name)
    app.connect("doctree-resolved", link_calls)
