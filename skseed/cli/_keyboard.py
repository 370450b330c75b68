"""Read single keys and lines from the terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from prompt_toolkit import Application, PromptSession
from prompt_toolkit.application import get_app_session
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window

KeyReader = Callable[[Sequence[str]], str]

ENTER = "\n"
_NAMED: dict[str, str] = {
    Keys.ControlM: ENTER,
    Keys.ControlJ: ENTER,
    Keys.ControlC: "q",
    Keys.ControlD: "q",
}


@contextmanager
def keyboard() -> Iterator[KeyReader]:
    """Yield a function that waits for one of some keys. Other keys, and pasted text, do nothing.

    Keys that are pressed early are held back, without showing.
    """
    bindings, wanted = KeyBindings(), list[str]()

    @bindings.add(Keys.Any, eager=True)
    @bindings.add(Keys.ControlM, eager=True)
    @bindings.add(Keys.ControlJ, eager=True)
    @bindings.add(Keys.BracketedPaste, eager=True)
    def _(event: KeyPressEvent) -> None:
        pressed = event.key_sequence[0].key
        if (key := _NAMED.get(pressed, pressed.lower())) in wanted:
            event.app.exit(result=key)

    def read_key(allowed: Sequence[str]) -> str:
        wanted[:] = allowed
        try:
            return app.run()
        except EOFError:
            return "q"

    session = get_app_session()
    # Asking the terminal where its cursor is would cost a round trip for each row.
    session.output.enable_cpr = False  # type: ignore[attr-defined]
    layout = Layout(Window(FormattedTextControl("> "), dont_extend_height=True))
    app = Application[str](layout, key_bindings=bindings, erase_when_done=True)
    with session.input.raw_mode():
        yield read_key


def read_line(
    prompt: str, choices: Sequence[str] = (), watch: Callable[[str], None] = lambda text: None
) -> str:
    """Return a line, or "" if the user backs out.

    Tab completes the `choices`, and `watch` is given the text whenever it changes.
    """
    bindings = KeyBindings()
    bindings.add(Keys.Escape, eager=True)(lambda event: event.app.exit(result=""))
    completer = WordCompleter([*choices], ignore_case=True, sentence=True, match_middle=True)
    session = PromptSession[str](prompt, completer=completer, key_bindings=bindings)
    session.default_buffer.on_text_changed += lambda buffer: watch(buffer.text)
    try:
        return session.prompt().strip()
    except (EOFError, KeyboardInterrupt):
        return ""
