"""SVG elements as text. Everything that is not already an element is escaped."""

from html import escape


class Svg(str):
    """Markup that is safe to put in a page. Jinja knows it by `__html__`."""

    def __html__(self) -> str:
        return self


def element(name: str, /, *children: str, **attributes: object) -> Svg:
    """An underscore in an attribute's name is a hyphen. Those that are None or "" are left out."""
    listed = "".join(
        f' {key.strip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None and value != ""
    )
    inner = "".join(child if isinstance(child, Svg) else escape(child) for child in children)
    return Svg(f"<{name}{listed}>{inner}</{name}>" if inner else f"<{name}{listed}/>")
