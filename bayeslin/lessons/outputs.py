"""What a lesson shows, and where it goes: to the page being built, or else to the notebook's screen."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from bayeslin.report.kit.blocks import Key, Panel, Tabular


@dataclass(frozen=True)
class Prose:
    markdown: str


@dataclass(frozen=True)
class Exercise:
    question: str
    answer: str


@dataclass(frozen=True)
class Frame:
    """A figure at one value of its knob."""

    value: str
    panels: Sequence[Panel]
    readout: str


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    legend: Sequence[Key]
    frames: Sequence[Frame]
    knob: str = ""
    """The slider's label. A still has none, and one frame."""
    start: int = 0


Output = Prose | Exercise | Picture | Tabular
_COLLECTED: ContextVar[list[Output] | None] = ContextVar("collected", default=None)


@contextmanager
def collecting() -> Iterator[list[Output]]:
    outputs: list[Output] = []
    token = _COLLECTED.set(outputs)
    try:
        yield outputs
    finally:
        _COLLECTED.reset(token)


def emit(output: Output) -> None:
    if (outputs := _COLLECTED.get()) is not None:
        outputs.append(output)
        return
    from bayeslin.lessons.notebook import display

    display(output)
