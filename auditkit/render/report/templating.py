"""The Jinja environment of the report and of the local page."""

import math
from decimal import Decimal
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from auditkit import phrases
from auditkit.errors import FLAG
from auditkit.render.passage import NO_FIGURE, TotalLine

LONGEST_TEXT = 2000
LOADER = PackageLoader("auditkit_templates", ".")


def clip(text: str, longest: int = LONGEST_TEXT) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def prose(text: str) -> Markup:
    """A sentence, with each option that it names set as code, which does not break."""
    return Markup(FLAG.sub(r'<code class="flag">\g<0></code>', str(escape(clip(text)))))


def money(amount: float | Decimal, currency: str = "") -> str:
    return phrases.money(amount, currency) if math.isfinite(amount) else NO_FIGURE


def chance(p_value: float) -> str:
    """A small probability as "1 in 2,500", which readers judge better than 0.0004."""
    if math.isnan(p_value):
        return NO_FIGURE
    if p_value < 1e-6:
        return "under 1 in a million"
    if p_value > 0.2:
        return f"{p_value:.0%}"
    return f"1 in {float(f'{1 / p_value:.2g}'):,.0f}"


def asset(*names: str) -> Markup:
    """Style sheets or scripts from templates/, joined and otherwise untouched."""
    return Markup("".join(LOADER.get_source(environment(), name)[0] for name in names))


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=LOADER,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # which would cost more than it saves on a template filled once
    )
    jinja.filters.update(
        clip=clip,
        prose=prose,
        money=money,
        figure="{:,}".format,
        counted=phrases.count,
        series=phrases.series,
    )
    jinja.tests["total"] = lambda line: isinstance(line, TotalLine)
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return jinja
