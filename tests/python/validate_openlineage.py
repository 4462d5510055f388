"""Validates a file of events, and each facet that has a schema in the folder. Prints the names of those facets."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

schemas = [json.loads(path.read_text()) for path in Path(sys.argv[1]).rglob("*.json")]
registry = Registry().with_resources((schema["$id"], Resource.from_contents(schema)) for schema in schemas)


def validate(value, url):
    checker = Draft202012Validator.FORMAT_CHECKER
    Draft202012Validator({"$ref": url}, registry=registry, format_checker=checker).validate(value)


def facets(value):
    if isinstance(value, dict) and "_schemaURL" in value:
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from facets(member)


validated = set()
for event in map(json.loads, Path(sys.argv[2]).read_text().splitlines()):
    validate(event, event["schemaURL"])
    for facet in facets(event):
        if facet["_schemaURL"].split("#")[0] in registry:
            validate(facet, facet["_schemaURL"])
            validated.add(facet["_schemaURL"].split("/")[-1])
print(*sorted(validated))
