"""A real TeX, as the judge of what is written for it."""

import subprocess

from tests.requirements import program


def compile_latex(body, folder, preamble=""):
    pdflatex = program("pdflatex", "install it, for example with `apt-get install texlive-latex-recommended`")
    document = f"\\documentclass{{article}}{preamble}\\begin{{document}}\n{body}\\end{{document}}\n"
    (folder / "paper.tex").write_text(document, encoding="utf-8")
    command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert (folder / "paper.pdf").read_bytes().startswith(b"%PDF")
