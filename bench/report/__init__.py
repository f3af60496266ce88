"""Rendering of a study's analysis as tables, figures and pages."""

# Importing matplotlib takes a second, which a study that only checks its directory must not spend up front.
lazy from tunebench.report.document import render_notebook_html, write_pages, write_report

__all__ = ["render_notebook_html", "write_pages", "write_report"]
