"""Write reference.md and scenario.schema.json from the schema."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from twinloop.kinds import KINDS, config_of
from twinloop.scenario.schema import DEFAULTS, Component, Family, Section

HEAD = """# Scenario reference

Generated from the schema by `make docs`. [Scenarios](scenarios.md) explains `sweep`, `cases` and `--set`. A key that
takes a name also takes a mapping of `name` and that method's parameters, or [your own code](extending.md).
"""
COMMON = ("kind", "seed", "repeats", "data")


def family_of(field):
    """The family whose members can fill this key."""
    found = (getattr(getattr(item, "func", None), "__self__", None) for item in field.metadata)
    return next((owner for owner in found if isinstance(owner, Family)), None)


def section_of(field):
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, Section) and not issubclass(kind, Component) else None


def prose(text):
    return " ".join((text or "").split()).replace("|", "\\|")


def default_of(field):
    if family := family_of(field):
        return f"`{family.default.name}`"
    if field.is_required():
        return "required"
    if field.default is None or field.default in ((), DEFAULTS):
        return ""
    return "`" + json.dumps(field.default, default=lambda value: value.name, ensure_ascii=False).replace('"', "") + "`"


def choices_of(field):
    schema = json_schema(field)
    words = [
        word for option in schema.get("anyOf", [schema]) for word in option.get("enum", [option.get("const")]) if word
    ]
    return f" ({', '.join(f'`{word}`' for word in words)})" if words else ""


def rows(section, families, prefix="", only=None) -> Iterator[str]:
    for name, field in section.model_fields.items():
        if only is not None and name not in only:
            continue
        if inner := section_of(field):
            yield from rows(inner, families, f"{prefix}{name}.")
            continue
        if family := family_of(field):
            families.setdefault(tuple(family.members.values()), family)
        yield f"| `{prefix}{name}` | {default_of(field)} | {prose(field.description)}{choices_of(field)} |"


def table(lines):
    lines = list(lines)
    return ["| Key | Default | Meaning |", "|---|---|---|", *lines, ""] if lines else []


def reference():
    families = {}
    lines = [HEAD, "## Every kind\n", *table(rows(config_of("dml"), families, only=COMMON))]
    for kind in KINDS:
        config, known = config_of(kind), set(families)
        own = [name for name in config.model_fields if name not in COMMON]
        lines += [f"## `kind: {kind}`\n", f"{prose(config.__doc__)}\n", *table(rows(config, families, only=own))]
        for family in config.families.values():
            families.setdefault(tuple(family.members.values()), family)
        for members in [members for members in families if members not in known]:
            shared = [name for name in members[0].model_fields if all(name in m.model_fields for m in members)]
            shared = [name for name in shared if len({default_of(m.model_fields[name]) for m in members}) == 1]
            lines += [f"### {families[members].role.capitalize()} names\n", *table(rows(members[0], {}, only=shared))]
            for member in members:
                summary = prose((member.__doc__ or "").partition("\n\n")[0])
                lines += [
                    f"**`{member.name}`** {summary}\n",
                    *table(rows(member, {}, only=set(member.model_fields) - set(shared))),
                ]
    return "\n".join(lines)


def json_schema(field):
    if family := family_of(field):
        name = {"type": "string", "anyOf": [{"enum": list(family.members)}, {"pattern": ":"}]}
        parameters = {key: json_schema(f) for m in family.members.values() for key, f in m.model_fields.items()}
        schema = {"anyOf": [name, {"type": "object", "properties": {"name": name, **parameters}}]}
    elif section := section_of(field):
        schema = object_schema(section) | ({"type": ["object", "string"]} if "name" in section.model_fields else {})
    elif any(kind in str(field.rebuild_annotation()) for kind in ("BeforeValidator", "twinloop.")):
        # Such a key takes shorthands that its type does not show.
        schema = {}
    else:
        schema = TypeAdapter(field.rebuild_annotation()).json_schema()
    return schema | ({"description": prose(field.description)} if field.description else {})


def object_schema(section):
    properties = {name: json_schema(field) for name, field in section.model_fields.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def scenario_schema():
    cases = []
    for kind in KINDS:
        schema = object_schema(config_of(kind)) | {"patternProperties": {r"\.": {}}}
        schema["properties"] |= {"sweep": {"type": "object"}, "cases": {"type": "object"}}
        cases.append({"if": {"properties": {"kind": {"const": kind}}}, "then": schema})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "twinloop scenario",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(KINDS)}},
        "allOf": cases,
    }


def pages():
    return {"reference.md": reference(), "scenario.schema.json": json.dumps(scenario_schema(), indent=1) + "\n"}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text)
