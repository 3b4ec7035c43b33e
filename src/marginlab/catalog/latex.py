"""LaTeX from the docstrings' plain mathematics, and from users' text, which has to stay text."""

import re
import unicodedata
from itertools import groupby
from typing import Any

from anyascii import anyascii

_SIGNS = {
    **{"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "∈": r"\in", "∉": r"\notin", "∋": r"\ni"},
    **{"⊆": r"\subseteq", "⊂": r"\subset", "∪": r"\cup", "∩": r"\cap", "∅": r"\emptyset"},
    **{"·": r"\cdot", "×": r"\times", "−": "-", "±": r"\pm", "‖": r"\Vert", "∞": r"\infty"},
    **{"Σ": r"\sum", "½": r"\frac{1}{2}", "…": r"\ldots", "ℓ": r"\ell", "ℝ": r"\mathbf{R}"},
    **{"{": r"\{", "}": r"\}", "%": r"\%", "#": r"\#", "&": r"\&", "_": r"\_", "′": "'"},
    **{"∖": r"\setminus", "→": r"\to", "≻": r"\succ", "∀": r"\forall", "*": "^{*}"},
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΦΨΩ"
_SIGNS |= {
    letter: "\\" + (name if letter.isupper() else name.lower())
    for letter in _GREEK
    for name in [unicodedata.name(letter).split()[-1].title().replace("Lamda", "Lambda")]
}
_OPERATORS = ("min", "max", "exp", "log")
_TOKEN = re.compile(r"[A-Za-z]{2}[A-Za-z_]*|W[α-ω]|, | {2,}|.")
_LINE = re.compile(r"(?:(min|max|s\.t\.)\s+)?(.*?)(?: {4,}(for .*))?")
_WORDS = re.compile(r"\b(for|and|with|where|all|each|every|if|or|in|of|binary|integer)\b")

_ESCAPES = {c: f"\\{c}" for c in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    # At the start of a row these would be read as arguments of the \\ before it.
    **{"[": "{[}", "*": "{*}"},
}


def program_as_latex(mathematics: str) -> str:
    """A block of `min`, `s.t.` and `for` lines as an aligned environment."""
    rows = []
    for line in mathematics.splitlines():
        parts = _LINE.fullmatch(line.strip())
        assert parts is not None
        lead = {None: "", "s.t.": r"\text{s.t.} \quad "}.get(parts[1], f"\\{parts[1]} \\quad ")
        condition = f" && {formula(parts[3])}" if parts[3] else ""
        rows.append(f"{lead}& {formula(parts[2])}{condition}")
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def formula(text: str) -> str:
    """One line of Unicode mathematics."""
    pieces: list[str] = []
    for k, part in enumerate(_WORDS.split(text)):
        if k % 2:
            pieces.append(f"\\text{{{' ' if any(pieces) else ''}{part} }}")
            continue
        for script, letters in groupby(part, _script):
            run = "".join(letters)
            plain = unicodedata.normalize("NFKC", run) if script else run
            tokens = "".join(map(_token, _TOKEN.findall(plain)))
            pieces.append(f"{script}{{{tokens.strip()}}}" if script else tokens)
    return re.sub(r" (?=[ _^')])", "", "".join(pieces)).strip()


def _script(character: str) -> str:
    kind = unicodedata.decomposition(character).split(" ")[0]
    return {"<sub>": "_", "<super>": "^"}.get(kind, "")


def _token(token: str) -> str:
    if token in _SIGNS:
        return _SIGNS[token] + (" " if _SIGNS[token][-1].isalpha() else "")
    if token[0] == "W" and token[1:] in _SIGNS:  # Unicode has no subscript α
        return f"W_{{{_SIGNS[token[1:]]}}}"
    if token in _OPERATORS:
        return f"\\{token} "
    if len(token) > 2 and token[0].isalpha():
        return f"\\mathrm{{{escape_latex(token)}}}"
    return {", ": r",\ "}.get(token, r"\quad " if token.startswith("  ") else token)


def escape_latex(text: Any) -> str:
    """Text that pdfLaTeX prints as it is. Letters that it lacks are spelt in Latin ones."""
    pieces = []
    for c in str(text):
        if c in "ℓ∞≤≥" or c in _GREEK:
            pieces.append(f"\\({_SIGNS[c]}\\)")
        elif c.isalpha() and "À" <= c <= "ÿ" and c not in "ÐðÞþ":
            pieces.append(c)
        else:
            pieces += (_ESCAPES.get(a, a) if a.isprintable() else " " for a in anyascii(c))
    return "".join(pieces)
