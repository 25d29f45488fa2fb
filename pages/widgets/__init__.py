"""Widgets and helpers that the pages share, and their style sheets and scripts.

Two terms recur. An *arm* is one generator with one combination of settings. The *dial* is the
Compare page's opening view, whose sliders step through precomputed results.
"""

import json
from functools import cache
from pathlib import Path

import streamlit as st

FOLDER = Path(__file__).parent


@cache
def asset(name: str) -> str:
    """The text of one of this folder's CSS or JavaScript files."""
    return (FOLDER / name).read_text(encoding="utf-8")


def run_script(name: str, *arguments: str) -> None:
    """Make the browser call the function in one of this folder's JavaScript files."""
    script = f"(\n{asset(f'{name}.js')})(...{json.dumps(arguments)});"
    with st.container(key=f"unseen-{name}"):
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
