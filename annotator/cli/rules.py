"""`annotate rules`: list the rules, or explain one."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path
from textwrap import indent

from annotator import api
from annotator.report.findings import to_json


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="annotate rules", description="Lists the rules, or explains one."
    )
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--format", choices=["text", "json"], default="text")
    return parser


def run(arguments: list[str]) -> int:
    args = make_parser().parse_args(arguments)
    rules = [api.rule(args.name)] if args.name else api.rules()
    if args.format == "json":
        print(to_json({"rules": [asdict(rule) for rule in rules]}))
        return 0
    width = max(len(rule.name) for rule in rules)
    for rule in rules:
        print(f"{rule.name:{width}}  {'on ' if rule.default else 'off'}  {rule.summary}")
    if args.name:
        source = {Path("example.c"): rules[0].example.encode()}
        after = (
            api.rewrite_sources(
                source, api.Options(select=(args.name,), unsafe_fixes=True, isolated=True)
            )
            .files[0]
            .after
        )
        print(f"\n{rules[0].explanation}\nBefore:\n\n{indent(rules[0].example, '    ')}")
        print(f"After:\n\n{indent(after.decode(), '    ')}", end="")
    return 0
