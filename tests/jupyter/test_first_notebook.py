from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "01-first-kernel.ipynb"


def test_without_a_device_it_runs_to_the_end_and_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))  # An empty folder: no OpenCL driver.
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=180).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "pocl-opencl-icd" in printed
    assert "sch.compute_at(" in printed
    pictures = [
        output.data["text/plain"]
        for output in outputs
        if "tvm_explorer" in output.get("metadata", {})
    ]
    assert len(pictures) == 2
    assert "▸ B_shared [shared]" in pictures[1]
