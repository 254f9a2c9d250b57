"""Valid definitions, drawn from a model's own JSON Schema, so that a new field is covered at once."""

from decimal import Decimal

from pydantic import ValidationError

AWKWARD = ["", " ", " a ", "a,b", "a: b", "\na\r\nb\r", '"<&>"', "</textarea>", "{}", "007", "김", "a=1;b=2"]
WELL_FORMED = [
    *("known", "other", "X-A", "/a/b", "EUR", "cp949", "22:00", "06:00:30", "Asia/Seoul", "job:A", "batch:b"),
    *("http://localhost/", "http://localhost/{a}?b=1&c=2", "http://localhost:3128", "${CENTERCUT_SECRET_A}"),
    *("kim@bank.example", "GB-ENG", "2027-12-24", "0 2 * * *", "+1 09:00"),
]
ANY_JSON = [
    {"b": "{a}", "a": [Decimal("0.12345678901234567890123"), None]},
    {"a": " "},
    "<a>\r\n</a>\n",
    0,
    [],
]


class Definitions:
    def __init__(self, model, random):
        self.model, self.random, self.schema = model, random, model.model_json_schema()

    def draw(self):
        """Mends a random document, fault by fault, and then tries a new value for each of its fields."""
        document = None
        while document is None:
            document = self._mended(self._value(self.schema, 0))
        for name, schema in self.schema["properties"].items():
            document = self._mended(document | {name: self._value(schema, 1)}) or document
        return self.model.model_validate(document).to_document()

    def _mended(self, document):
        for _ in range(40):
            try:
                self.model.model_validate(document)
                return document
            except ValidationError as error:
                for fault in error.errors():
                    self._redraw(document, fault)
        return None

    def _redraw(self, document, fault):
        blamed = getattr(fault.get("ctx", {}).get("error"), "field", "").split(".")[0]
        name, *inner = [*fault["loc"], blamed]
        if name not in self.schema["properties"]:
            return
        fresh = self._value(self.schema["properties"][name], 1)
        if inner and isinstance(document.get(name), dict) and isinstance(fresh, dict) and inner[0] in fresh:
            document[name] = document[name] | {inner[0]: fresh[inner[0]]}
        elif self.random.random() < 0.1:
            document.pop(name, None)
        else:
            document[name] = fresh

    def _value(self, schema, depth):
        pick = self.random.choice
        if "$ref" in schema:
            return self._value(self.schema["$defs"][schema["$ref"].rpartition("/")[2]], depth)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self._value(pick(options), depth)
        if "enum" in schema or "const" in schema:
            return pick(schema.get("enum") or [schema["const"]])
        if isinstance(schema.get("type"), list):
            return self._value(schema | {"type": pick(schema["type"])}, depth)
        match schema.get("type"):
            case "object" if "properties" in schema:
                return {
                    name: self._value(part, depth + 1)
                    for name, part in schema["properties"].items()
                    if name in schema.get("required", ()) or self.random.random() < 0.6**depth
                }
            case "object":
                values = next(
                    iter(schema.get("patternProperties", {}).values()), schema.get("additionalProperties")
                )
                return {
                    pick(["a", "X-B"]): self._value(values if isinstance(values, dict) else {}, depth + 1)
                }
            case "array":
                return [self._value(schema.get("items", {}), depth + 1) for _ in range(pick([0, 1, 1, 2]))]
            case "string":
                return pick(AWKWARD + WELL_FORMED)
            case "integer" | "number":
                least = int(schema.get("minimum", 0))
                return pick([least, least + 1, least + 7, 0.5, 1e-3, int(schema.get("maximum", 90))])
            case "boolean":
                return pick([True, False])
            case "null":
                return None
        return pick(ANY_JSON)
