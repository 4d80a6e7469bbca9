"""Read what a command takes from the source of its function: the signature and the docstring.

The source is parsed and not imported, so that `--help` doesn't wait for PyTorch or pandas.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec, resolve_name
from pathlib import Path

from .. import module_of

_SECTION = re.compile(r"^(\w+)(?: \((.*)\))?:\n((?: +.*\n?)+)", re.MULTILINE)
_ENTRY = re.compile(r"^    ([\w*, ]+?)(?: \((\w+)\))?: (.*(?:\n {5,}.*)*)", re.MULTILINE)
_BORROWED = re.compile(r"\b[Aa]s (?:for|in) `(\w+)`\.$")


@dataclass(frozen=True)
class Parameter:
    """`types` names all that its annotation is made of, and `choices` holds its `Literal`s.

    `takes_one` tells `str | Sequence[str]`, which also takes a single value, from `Sequence[str]`.
    """

    name: str
    types: frozenset[str]
    choices: tuple[str, ...] = ()
    takes_one: bool = True
    default: object = None
    required: bool = False
    help: str = ""


class Declaration:
    """A command, as its function declares it.

    The docstring's first line is the command's summary, and `Args` holds the help of its options.
    One more section gives its job, and words for the leading parameters, which are its arguments:

        Command (Curate):
            dataset-factory remove DIR [ID]...
            per_attribute (bool): An option that is no parameter. It goes to `**` or the result.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._module, function = _definition(module_of(name), name)
        assert isinstance(function, ast.FunctionDef)
        self._function, self._doc = function, ast.get_docstring(function) or ""
        self.description = _SECTION.split(self._doc)[0].strip()
        self.summary = self.description.partition("\n")[0]
        self.job, self._command = _section(self._doc, "Command")
        usage = self._command.partition("\n")[0].partition(" --")[0].split()
        self.arguments = [word for word in usage if word.isupper()]

    @cached_property
    def parameters(self) -> list[Parameter]:
        """The function's own parameters, those that `@takes` adds, and the command's extra ones."""
        args = self._function.args
        padding = [None] * (len(args.args) - len(args.defaults))
        defaults = [*padding, *args.defaults, *args.kw_defaults]
        found = [
            _parameter(self._module, arg.arg, arg.annotation, default)
            for arg, default in zip([*args.args, *args.kwonlyargs], defaults, strict=True)
        ]
        helps: dict[str, str] = {}
        for call in self._function.decorator_list:
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "takes":
                module, options = _definition(self._module, ast.unparse(call.args[0]))
                assert isinstance(options, ast.ClassDef)
                without = [name for word in call.keywords for name in ast.literal_eval(word.value)]
                without += [parameter.name for parameter in found]
                found += [field for field in _fields(module, options) if field.name not in without]
                helps |= _helps(ast.get_docstring(options) or "")
        helps |= _helps(self._doc)
        return [replace(parameter, help=helps.get(parameter.name, "")) for parameter in found] + [
            Parameter(name, frozenset([kind]), help=" ".join(text.split()))
            for name, kind, text in _ENTRY.findall(self._command)
        ]


def _section(doc: str, title: str) -> tuple[str, str]:
    """What stands in parentheses after a section's title, and its indented lines."""
    return {found: (remark, body) for found, remark, body in _SECTION.findall(doc)}.get(
        title, ("", "")
    )


def _helps(doc: str) -> dict[str, str]:
    """The text of each of the `Args`. One that ends in "as for `annotate`." takes annotate's."""
    helps: dict[str, str] = {}
    for names, _, lines in _ENTRY.findall(_section(doc, "Args")[1]):
        text = " ".join(lines.split())
        lender = _BORROWED.search(text)
        lent = {p.name: p.help for p in Declaration(lender[1]).parameters} if lender else {}
        helps |= {name: lent.get(name, text) for name in names.split(", ")}
    return helps


def _fields(module: str, options: ast.ClassDef) -> Iterator[Parameter]:
    for field in options.body:
        if isinstance(field, ast.AnnAssign):
            yield _parameter(module, ast.unparse(field.target), field.annotation, field.value)


def _parameter(
    module: str, name: str, annotation: ast.AST | None, default: ast.AST | None
) -> Parameter:
    parts = list(_parts(module, annotation))
    value = None
    with suppress(ValueError):  # a default that is computed is not shown
        constant = _definition(module, default.id)[1] if isinstance(default, ast.Name) else default
        value = ast.literal_eval(constant)  # type: ignore[arg-type]
    return Parameter(
        name,
        types=frozenset(part.id for part in parts if isinstance(part, ast.Name)),
        choices=tuple(str(part.value) for part in parts if isinstance(part, ast.Constant)),
        takes_one=isinstance(parts[0], ast.Name) and parts[0].id in ("str", "int", "float"),
        default=value,
        required=default is None,
    )


def _parts(module: str, annotation: ast.AST | None) -> Iterator[ast.AST]:
    """The names and `Literal` values in an annotation, with aliases such as `Files` opened up."""
    match annotation:
        case ast.Subscript(value=ast.Name(id="Literal"), slice=values):
            yield from (node for node in ast.walk(values) if isinstance(node, ast.Constant))
        case ast.Constant(value=str(quoted)):
            yield from _parts(module, ast.parse(quoted, mode="eval").body)
        case ast.Name(id=name):
            home, alias = _definition(module, name)
            yield from _parts(home, alias) if isinstance(alias, ast.expr) else [annotation]
        case ast.AST():
            for child in ast.iter_child_nodes(annotation):
                yield from _parts(module, child)


def _definition(module: str, name: str) -> tuple[str, ast.AST | None]:
    """The function, class or value behind a name, and its module. Other libraries' have None."""
    package, statements = _source(module)
    for node in statements:
        match node:
            case ast.FunctionDef() | ast.ClassDef() if node.name == name:
                return module, node
            case ast.Assign(targets=[ast.Name(id=found)]) | ast.AnnAssign(target=ast.Name(found)):
                if found == name:
                    return module, node.value
            case ast.ImportFrom(level=level) if level and name in [n.name for n in node.names]:
                return _definition(resolve_name("." * level + (node.module or ""), package), name)
    return module, None


@cache
def _source(module: str) -> tuple[str, list[ast.stmt]]:
    """The package that a module's relative imports start from, and its statements."""
    root, top, *rest = module.split(".")
    spec = find_spec(f"{root}.{top}")  # asking for a deeper name would import its parents
    assert spec and spec.origin
    path = Path(spec.origin)
    if spec.submodule_search_locations:
        path = path.parent.joinpath(*rest)
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    return package, ast.parse(path.read_bytes()).body
