"""Drawing the demo shop's products. Lengths are hundredths of the picture's side."""

from collections.abc import Callable, Sequence
from functools import cache

from PIL import Image, ImageChops, ImageDraw, ImageFilter

SIDE, FINE = 320, 3
"""Pillow draws hard edges, so everything is drawn `FINE` times too large and then reduced."""
UNIT = SIDE * FINE / 100
PAPER, CREAM, WOOD, IRON, SHADE = "#f5f3ef", "#fffaf0", "#b98a56", "#3c4048", "#00000040"
CLOTH = "black"
"""Only its outline counts: `draw` fills it with a colour and pattern."""


class Pen:
    def __init__(self, ground: str = "#00000000") -> None:
        self.picture = Image.new("RGBA", (SIDE * FINE, SIDE * FINE), ground)
        self.draw = ImageDraw.Draw(self.picture)

    def shape(self, ink: str, *points: float) -> None:
        self.draw.polygon(_scaled(points), ink)

    def box(self, ink: str, radius: float, *edges: float) -> None:
        self.draw.rounded_rectangle(_scaled(edges), radius * UNIT, ink)

    def oval(self, ink: str, *edges: float, start: float = 0, end: float = 360) -> None:
        self.draw.chord(_scaled(edges), start, end, ink)

    def arc(self, ink: str, width: float, start: float, end: float, *edges: float) -> None:
        self.draw.arc(_scaled(edges), start, end, ink, round(width * UNIT))


def _scaled(lengths: Sequence[float]) -> list[float]:
    return [length * UNIT for length in lengths]


def _mug(cloth: Pen, trim: Pen) -> None:
    cloth.arc(CLOTH, 6, 0, 360, 54, 36, 86, 68)
    cloth.box(CLOTH, 9, 20, 50, 66, 80)
    cloth.box(CLOTH, 0, 20, 27, 66, 60)
    trim.oval(CREAM, 20, 21, 66, 33)
    trim.oval("#5b3a24", 23, 24, 63, 31.5)


def _shirt(cloth: Pen, trim: Pen) -> None:
    left = [(40, 17), (26, 22), (10, 41), (21, 50), (29, 42), (28, 85)]
    outline = [*left, *((100 - x, y) for x, y in reversed(left))]
    cloth.shape(CLOTH, *(length for point in outline for length in point))
    trim.oval(SHADE, 40, 7, 60, 27, end=180)
    trim.arc(CREAM, 2.2, 0, 180, 39, 6, 61, 28)


def _bag(cloth: Pen, trim: Pen) -> None:
    cloth.shape(CLOTH, 24, 38, 76, 38, 81, 82, 19, 82)
    cloth.box(CLOTH, 4, 19, 78, 81, 86)
    trim.arc(WOOD, 3, 180, 360, 35, 13, 65, 63)
    for left in (35, 62):
        trim.box(WOOD, 1.4, left, 36, left + 3, 48)


def _lamp(cloth: Pen, trim: Pen) -> None:
    cloth.shape(CLOTH, 36, 16, 64, 16, 76, 52, 24, 52)
    cloth.oval(CLOTH, 36, 13.5, 64, 18.5)
    trim.oval("#ffe9a8", 24, 48, 76, 56)
    trim.box(IRON, 0, 48.8, 51, 51.2, 64)
    trim.oval(WOOD, 40, 61, 60, 85)
    trim.box(IRON, 1.5, 38, 82.5, 62, 86)


def _umbrella(cloth: Pen, trim: Pen) -> None:
    cloth.oval(CLOTH, 10, 16, 90, 88, start=180)
    for left in range(10, 90, 20):
        cloth.oval("#00000000", left, 47, left + 20, 59)
    trim.arc(SHADE, 0.6, 180, 352, 30, 16, 70, 88)
    trim.box(IRON, 0.8, 49.2, 10, 50.8, 17)
    trim.box(IRON, 0, 49.2, 50, 50.8, 74)
    trim.box(WOOD, 1, 48.5, 71, 51.5, 81)
    trim.arc(WOOD, 3, 0, 180, 37.5, 73, 51.5, 87)


def _socks(cloth: Pen, trim: Pen) -> None:
    for x in (30, 62):
        cloth.box(CLOTH, 0, x, 20, x + 19, 66)
        cloth.oval(CLOTH, x, 56, x + 19, 75)
        cloth.shape(CLOTH, x + 3, 58.6, x + 16, 72.4, x + 3, 84.4, x - 10, 70.6)
        cloth.oval(CLOTH, x - 13, 68, x + 6, 87)
        trim.box(CREAM, 1.5, x - 0.5, 14, x + 19.5, 22)


SHAPES: dict[str, Callable[[Pen, Pen], None]] = {
    "mug": _mug,
    "shirt": _shirt,
    "bag": _bag,
    "lamp": _lamp,
    "umbrella": _umbrella,
    "socks": _socks,
}


@cache
def _layers(kind: str) -> tuple[Image.Image, Image.Image, Image.Image]:
    """The ground with the product's shadow, the mask of its cloth, and what lies on top."""
    SHAPES[kind](cloth := Pen(), trim := Pen())
    mask, top = cloth.picture.getchannel("A").reduce(FINE), trim.picture.reduce(FINE)
    outline = ImageChops.lighter(mask, top.getchannel("A"))
    shadow = ImageChops.offset(outline, 2, 5).filter(ImageFilter.GaussianBlur(5))
    ground = Image.new("RGB", mask.size, PAPER)
    ground.paste("#c4bfb5", mask=shadow)
    return ground, mask, top


@cache
def _cloth(colour: str, pattern: str) -> Image.Image:
    pen = Pen(colour)
    for row, y in enumerate(range(3, 100, 9)):
        if pattern == "striped":
            pen.box(CREAM, 0, 0, y, 100, y + 3)
        elif pattern == "dotted":
            for x in range(row % 2 * 5 - 2, 100, 10):
                pen.oval(CREAM, x, y, x + 4, y + 4)
    cloth = pen.picture.reduce(FINE).convert("RGB")
    # Light from the left makes it look round.
    cloth.paste(
        "black", mask=Image.linear_gradient("L").rotate(90).resize(cloth.size).point(lambda v: v // 5)
    )
    return cloth


def draw(kind: str, colour: str, pattern: str) -> Image.Image:
    ground, mask, top = _layers(kind)
    picture = Image.composite(_cloth(colour, pattern), ground, mask)
    picture.paste(top, mask=top)
    return picture
