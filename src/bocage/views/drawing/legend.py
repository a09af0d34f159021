"""What a picture's colours mean, as marks from x = 0 rightward."""

from bocage.views.drawing.colour_scale import ColourScale, output_colour
from bocage.views.drawing.palette import MUTED
from bocage.views.drawing.shapes import Box, Mark, Part, Text, clipped, text_width

_SIZE = 11
_RAMP, _STEPS = 140, 10
_MOST_CLASSES = 12


def colour_key(answers: ColourScale, room: float) -> Part:
    return _classes(answers, room) if answers.by_class else _ramp(answers)


def keyed_classes(answers: ColourScale) -> list[int]:
    """The commonest classes, in their own order."""
    shares = answers.average
    commonest = sorted(range(len(shares)), key=lambda at: -shares[at])[:_MOST_CLASSES]
    return [output for output in answers.task.shown_outputs if output in commonest]


def _classes(answers: ColourScale, room: float) -> Part:
    marks: list[Mark] = []
    x = y = 0.0
    for index in keyed_classes(answers):
        name = clipped(answers.words.label(answers.classes[index]), 160, _SIZE, 1)[0]
        width = text_width(name, _SIZE) + 28
        x, y = (0, y + 17) if x + width > room else (x, y)
        marks += [
            Box(x, y + 1, 10, 10, output_colour(answers.task, index), radius=2),
            Text(x + 14, y + 10, name, _SIZE, MUTED, anchor="start"),
        ]
        x += width
    return Part(tuple(marks), y + 14)


def _ramp(answers: ColourScale) -> Part:
    scale, (least, greatest) = answers.scale, answers.span
    if least == greatest:
        return Part()
    low, high = max(scale.low, least), min(scale.high, greatest)
    values = [low + (scale.centre - low) * step / _STEPS for step in range(_STEPS)]
    values += [scale.centre + (high - scale.centre) * step / _STEPS for step in range(_STEPS + 1)]
    average = answers.words.say("overall {answer}", answer=answers.number(scale.centre))
    if answers.provenance != "observed":
        average = answers.words.say("overall estimate {answer}", answer=answers.number(scale.centre))
    marks: list[Mark] = []

    def write(x: float, number: float) -> float:
        marks.append(text := Text(x, 10, answers.number(number), _SIZE, MUTED, anchor="start"))
        return x + text.width + 6

    def swatch(x: float, number: float) -> float:
        """For a leaf of few rows that lies beyond the ramp."""
        marks.append(Box(x, 1, 10, 10, scale.colour(number), radius=2))
        return write(x + 13, number)

    start = write(swatch(0, least) + 6 if answers.number(least) != answers.number(low) else 0, low)
    width, middle = _RAMP / len(values), start + _RAMP / 2
    marks += [Box(start + at * width, 1, width + 0.5, 10, scale.colour(one)) for at, one in enumerate(values)]
    marks += [Box(middle - 0.5, 0, 1, 14, MUTED), Text(middle, 25, average, _SIZE, MUTED)]
    end = write(start + _RAMP + 6, high)
    return Part(
        tuple(marks),
        29,
        swatch(end + 6, greatest) if answers.number(greatest) != answers.number(high) else end,
    )
