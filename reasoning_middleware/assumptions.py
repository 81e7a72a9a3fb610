"""What is assumed of a deployment before any traffic, in one line for its operator."""

from __future__ import annotations

from .options import Options
from .parsing.context import main_dialect
from .profiles.target import Target


def assumptions(target: Target, options: Options) -> str:
    if not options.enabled:
        return "the plugin is disabled"
    if options.dry_run:
        return f"a dry run; {assumptions(target, options._replace(dry_run=False))}"
    if target.closed:
        return "a vendor's closed model, whose API reads its own output"
    dialect = main_dialect(options, target)
    server = f"server {target.server}" if target.server else "server to be learnt from its replies"
    if dialect is None:
        return f"unknown name, so only unmistakable markup is read; {server}. Set base_model to name the model"
    family = f"family {target.family.title}" if target.family else "unknown name"
    return f"{family}; dialect {dialect.name}; {server}"
