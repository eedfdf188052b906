"""The colours that every game is drawn in, as `#rrggbb` or `#rrggbbaa`."""

#: The width of a character in the `mono` style, as a share of the text's size.
MONO_WIDTH = 0.6

BACKGROUND = "#12161f"
PANEL = "#1d2330"
RULE = "#343d50"
MUTED = "#a2adc0"
INK = "#eef1f6"

BLUE = "#4c9df5"
ORANGE = "#f58b3c"
GREEN = "#4fc27d"
PURPLE = "#b583f0"
YELLOW = "#f0cf4e"
TEAL = "#3fd0d0"
PINK = "#f27fbe"
RED = "#ec5b5b"
LIME = "#b2d64f"
SAND = "#c9a784"

#: The first two, which most games have, stay apart for the colour-blind.
SEATS = (BLUE, ORANGE, GREEN, PURPLE, YELLOW, TEAL, PINK, RED, LIME, SAND)
NEUTRAL = "#727d92"


def seat_colour(seat: int) -> str:
    """A negative seat stands for nobody."""
    return NEUTRAL if seat < 0 else SEATS[seat % len(SEATS)]


def faded(colour: str, opacity: float) -> str:
    """The colour, with what lies under it showing through."""
    return f"{colour[:7]}{round(255 * min(max(opacity, 0), 1)):02x}"


def mixed(colour: str, other: str, share: float) -> str:
    """An opaque colour, `share` of the way from `colour` to `other`."""
    pairs = zip(bytes.fromhex(colour[1:7]), bytes.fromhex(other[1:7]), strict=True)
    return "#" + bytes(round(start + (end - start) * share) for start, end in pairs).hex()
