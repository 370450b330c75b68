"""The terminal loop: show a row, take a key, store the answer."""

import textwrap
from contextlib import closing
from functools import partial

from rich.columns import Columns
from rich.text import Text

from skseed.cli._keyboard import ENTER, KeyReader, keyboard, read_line
from skseed.cli._output import console, counted, one_line, printable
from skseed.cli._report import SETTLED, accuracy_line
from skseed.project._advisor import Question
from skseed.project._project import Project
from skseed.project._sitting import Sitting

_DIGITS = "123456789"


def label_in_terminal(project: Project) -> None:
    with closing(Sitting(project)) as sitting, keyboard() as read_key:
        loop = _Loop(sitting, len(project), read_key)
        while loop.ask():
            pass


class _Loop:
    def __init__(self, sitting: Sitting, size: int, read_key: KeyReader) -> None:
        self.sitting, self.size, self.read_key, self.screen = sitting, size, read_key, console()

    def ask(self) -> bool:
        """Show a row and act on one key. Return False when it is time to stop."""
        if (question := self.sitting.question) is None:
            self.screen.print("Every row has an answer.\nu undo   q quit")
            return self.read_key("uq") == "u" and self.undo()
        choices = _numbered(question, [*self.sitting.counts])
        keys = {ENTER: "accept"} if question.ranking else {}
        keys |= {"n": "name a class", "s": "next match" if self.sitting.matches else "skip"}
        keys |= {"u": "undo", "/": "search"}
        with self.screen:  # all in one write
            if not self.show_text(question):
                keys["m"] = "more"
            self.show_suggestion(question, choices)
            keys["q"] = "quit"
            legend = (f"{'Enter' if key == ENTER else key} {name}" for key, name in keys.items())
            self.screen.print("   ".join(legend), style="dim")
        self.sitting.think()
        while (key := self.read_key([*keys, *choices])) == "m":
            self.screen.print(printable(question.text))
        try:
            self.act(key, question, choices)
        except (OSError, ValueError) as error:
            self.screen.print(f"Not saved: {one_line(str(error))}", style="red")
        return key != "q"

    def act(self, key: str, question: Question, choices: dict[str, str]) -> None:
        if key == ENTER or key in choices:
            self.answer(question, question.ranking[0][0] if key == ENTER else choices[key])
        elif key == "n":
            classes = sorted(name for name in self.sitting.counts if name == printable(name))
            watch = partial(self.sitting.expect, question)
            if name := read_line("Class (Tab completes): ", classes, watch):
                self.answer(question, name)
        elif key == "s":
            self.sitting.skip(question)
            self.screen.print("Skipped.")
        elif key == "u":
            self.undo()
        elif key == "/" and (words := read_line("Search for: ")):
            self.sitting.search(words)
            found = counted(len(self.sitting.matches), "unanswered row")
            self.screen.print(f"Found {words!r} in {found}.")

    def answer(self, question: Question, label: str) -> None:
        is_new = self.sitting.answer(question, label)
        self.screen.print(f"Saved: {one_line(label)}{' (new class)' if is_new else ''}")

    def undo(self) -> bool:
        try:
            self.screen.print(f"Took back: {one_line(self.sitting.undo() or 'skip')}")
        except (OSError, ValueError) as error:
            self.screen.print(one_line(str(error)), style="red")
        return True

    def show_text(self, question: Question) -> bool:
        """Print the progress and a row. Return whether all of the text had room."""
        counts, screen = self.sitting.counts, self.screen
        progress = f"{counts.total():,} of {self.size:,} labelled, {counted(len(counts), 'class')}"
        screen.rule(Text(f"{progress} | id {one_line(question.id, 30)}"), align="left")
        width, height = screen.width, max(screen.height - 12, 5)
        start = printable(question.text.strip()[: width * height]).split("\n")
        lines = [line for paragraph in start for line in textwrap.wrap(paragraph, width)]
        whole = len(lines) <= height and len(question.text) <= width * height
        screen.print("\n".join(lines[:height] or ["(no text)"]) + ("\n" if whole else " ...\n"))
        return whole

    def show_suggestion(self, question: Question, choices: dict[str, str]) -> None:
        if not question.ranking:
            self.screen.print("No classes yet. Press n to name this row's.")
            return
        name, probability = question.ranking[0]
        detail = f" ({probability:.0%})" if len(question.ranking) > 1 else ""
        detail += f", from: {one_line(', '.join(question.words))}" if question.words else ""
        self.screen.print(Text.assemble("Suggested: ", (one_line(name), "bold green"), detail))
        cells = [Text.assemble((key, "bold"), " ", one_line(n)) for key, n in choices.items()]
        self.screen.print(Columns(cells, padding=(0, 3)))
        if check := self.sitting.check:
            given = self.sitting.counts.values()
            self.screen.print(accuracy_line(*check.accuracy, given=given), style="dim")
            if check.settled:
                self.screen.print(SETTLED, style="green")


def _numbered(question: Question, classes: list[str]) -> dict[str, str]:
    """Give each class a digit that stays its own; with too many classes, the likeliest ones."""
    names = classes if len(classes) <= len(_DIGITS) else [name for name, _ in question.ranking]
    return dict(zip(_DIGITS, names, strict=False))
