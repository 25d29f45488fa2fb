"""The example notebook runs as it is shipped, in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "docs" / "own-generator.ipynb"


def test_the_example_notebook_ends_with_a_figure_and_a_table(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    cells = [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]
    _, study, compared, combined, table, _, aucs, fold, sweep = cells

    assert study[0].output_type == "display_data"  # The progress bar, cleared at the end.
    shown = study[-1].data["text/html"]
    assert "leaks" in shown and "Membership" in shown and "<table>" in shown and "Diabetes" in shown
    assert "image/png" in compared[-1].data and "image/png" in combined[-1].data
    assert table[0].text.count("Ours &") == 2 and r"\emph{Wine}" in table[0].text
    assert (tmp_path / "blur-export" / "figures" / "combined.pdf").exists()
    assert "exact_auc" in aucs[-1].data["text/plain"] and "exact" in fold[-1].data["text/plain"]
    assert "image/png" in sweep[-1].data and (tmp_path / "overfitting.pdf").exists()
