"""Characters as LaTeX and Markdown need them, so that text stays text."""

import unicodedata

GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
MATH = {"†": "dagger", "↓": "downarrow", "↑": "uparrow", "→": "to", "≈": "approx", "∞": "infty", "ℓ": "ell"}


def _greek_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # After a row's closing \\, a bare [ or * would be read as its argument.
    | {character: "{" + character + "}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"−": "$-$", "×": r"$\times$", "≤": r"$\leq$", "≥": r"$\geq$", "±": r"$\pm$", "–": "--"}
    # pdfLaTeX has these in mathematics only.
    | {sign: f"$\\{name}$" for sign, name in (MATH | {one: _greek_name(one) for one in GREEK}).items()}
)
LATEX_MARKS = {"*": r"\rlap{$^*$}", "†": r"\rlap{$^\dagger$}"}
LATEX_RULES = "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom"))
MARKDOWN_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "\\`*_[]|~$#"} | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
)
