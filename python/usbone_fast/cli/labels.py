"""The options of every command that reads labels."""

from click import Choice, option

FILLED = Choice(["top", "centre"])

with_classes = option(
    "--class",
    "classes",
    multiple=True,
    metavar="CLASS",
    help="Which value, colour or name in the labels is bone; may be repeated.",
)
with_filled = option(
    "--filled", type=FILLED, help="Where the surface lies in labels that are filled regions."
)
