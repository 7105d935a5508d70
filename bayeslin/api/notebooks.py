"""Showing a page in a notebook."""

import html


def framed(page: str) -> str:
    """A frame keeps the page's styles apart from the notebook's own."""
    style = "width: 100%; height: 48rem; border: 1px solid #ccc"
    return f'<iframe title="bayeslin report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
