"""Read a spec from YAML, or from a plain list of questions. Every mistake is named with its line."""

import difflib
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tallyhop.batch.questions import read_rows
from tallyhop.core.data import digest_of
from tallyhop.core.errors import InputError, UnreadableError
from tallyhop.core.settings import LONGEST_QUESTION
from tallyhop.core.text import fold
from tallyhop.core.where import split_condition
from tallyhop.ingest.readers.decoding import decode
from tallyhop.reports.parameters import ENDS, names_in
from tallyhop.reports.spec import Ask, Each, Matrix, SectionSpec, Spec, fill, literal, mistake, placeholders

VERSION = 1  # of the spec's keys and their meaning; a spec that names none is of version 1
KEYS = {
    "spec": ("version", "title", "text", "figures", "questions", "sections", "for_each", "where", "parameters"),
    "section": ("title", "text", "questions", "matrix", "for_each", "where", "new_page"),
    "matrix": ("rows", "columns", "where"),
    "question": ("question", "label", "chart", "sql"),
}

_Names = tuple[str, ...]
_Keys = dict[str, Node]
_QUOTE_IT = "Put text in quotes if it holds ': ' or starts with '{'."
_SWITCHES = {"true": True, "yes": True, "false": False, "no": False}
_UNTITLED = "Findings"


def read_spec(path: Path) -> Spec:
    try:
        text = decode(path.read_bytes())
    except (OSError, UnreadableError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path} cannot be read: {cause}. Give a YAML spec, or a file of questions.") from None
    words = path.stem.replace("-", " ").replace("_", " ")
    title, origin = literal(words[:1].upper() + words[1:]), f"{path.name} ({digest_of(text)[:12]})"
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return _Reader(path, text).spec(title, origin)
    questions = tuple(Ask(literal(row.question.question)) for row in read_rows(path))
    return Spec(title, (SectionSpec(_UNTITLED, questions=questions),), origin=origin)


class _Reader:
    """Walks YAML's nodes, which know their lines. No node is ever constructed, so a tag can run nothing.

    `safe_load` would lose the lines before pydantic saw a mistake, drop a doubled key, and read no as false.
    """

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._source = path, text

    def spec(self, title: str, origin: str) -> Spec:
        root = self._root()
        if isinstance(root, SequenceNode):
            return Spec(title, (SectionSpec(_UNTITLED, questions=self._asks(root, ())),), origin=origin)
        self._check_version(root)
        keys = self._keys(root, "a spec", KEYS["spec"])
        given = self._keys(keys["parameters"], "the parameters, as NAME: VALUE,", None) if "parameters" in keys else {}
        parameters = {name: fill(self._text(node, ()), {}) for name, node in given.items()}
        each, names = self._each(keys, "for_each", tuple(map(fold, parameters)))
        figures = self._asks(keys.get("figures"), names)
        sections = [self._section(node, names) for node in self._list(keys.get("sections"))]
        if "questions" in keys:
            sections.insert(0, SectionSpec(_UNTITLED, questions=self._asks(keys["questions"], names)))
        if not figures and not any(section.questions or section.matrix for section in sections):
            raise self._mistake(root, "the spec asks nothing. Give it questions, or sections that have some.")
        if each:
            self._require_use(each, list(figures), sections)
        title = self._text(keys.get("title"), names) or title
        return Spec(title, tuple(sections), self._text(keys.get("text"), names), figures, each, origin, parameters)

    def _root(self) -> Node:
        try:
            root: Node | None = yaml.compose(self._source, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.context_mark if "quoted" in (error.context or "") else error.problem_mark
            place = self._place(mark.line if mark else 0)
            raise mistake(place, f"this is not YAML ({error.problem}). Check the indentation. {_QUOTE_IT}") from None
        except (yaml.YAMLError, RecursionError) as error:
            place = self._place(self._source.count("\n", 0, getattr(error, "position", 0)))
            raise mistake(place, f"this is not YAML ({getattr(error, 'reason', 'it nests too deeply')}).") from None
        if root is None:
            raise mistake(self._place(0), "the spec is empty. Give it a title and questions.")
        return root

    def _check_version(self, root: Node) -> None:
        """Before the other keys, since a newer spec may have some that this release would call mistakes."""
        pairs = root.value if isinstance(root, MappingNode) else []
        for node in (value for key, value in pairs if key.value == "version"):
            if self._text(node, ()) not in map(str, range(1, VERSION + 1)):
                problem = f"this Tallyhop reads specs up to version {VERSION}. Give that number, or upgrade."
                raise self._mistake(node, problem)

    def _section(self, node: Node, outer: _Names) -> SectionSpec:
        keys = self._keys(node, "a section", KEYS["section"])
        each, names = self._each(keys, "for_each", outer)
        section = SectionSpec(
            self._text(keys.get("title"), names),
            self._text(keys.get("text"), names),
            self._asks(keys.get("questions"), names),
            self._matrix(keys["matrix"], names) if "matrix" in keys else None,
            each,
            self._switch(keys.get("new_page"), False),
        )
        if not section.title:
            raise self._mistake(node, "this section has no title. Give it one.")
        if not (section.text or section.questions or section.matrix):
            raise self._mistake(node, "this section is empty. Give it questions, a matrix or text.")
        if each:
            self._require_use(each, [], [section])
        return section

    def _matrix(self, node: Node, outer: _Names) -> Matrix:
        keys = self._keys(node, "a matrix", KEYS["matrix"])
        rows, names = self._each(keys, "rows", outer)
        if rows is None or "columns" not in keys:
            raise self._mistake(node, "a matrix needs rows (a kind or a field) and columns (HEADING: QUESTION).")
        columns = []
        for heading, question in self._keys(keys["columns"], "the columns, as HEADING: QUESTION,", None).items():
            columns.append(Ask(self._question(question, names), literal(heading)))
            if names[-1] not in placeholders(columns[-1].question):
                raise self._mistake(question, f"this question would be the same in every row. Use {{{rows.name}}}.")
        return Matrix(rows, tuple(columns))

    def _each(self, keys: _Keys, key: str, outer: _Names) -> tuple[Each | None, _Names]:
        """What a part repeats for, and the placeholders that it may use."""
        if key not in keys:
            if "where" in keys:
                raise self._mistake(keys["where"], f"where chooses the records of {key}, which is missing. Add it.")
            return None, outer
        name = self._text(keys[key], ())
        if not name or fold(name) in outer:
            raise self._mistake(keys[key], f"{key} needs a kind or a field that nothing around it repeats for.")
        given = keys.get("where")
        conditions = []
        for node in [given] if isinstance(given, ScalarNode) else self._list(given):
            conditions.append(self._text(node, outer))
            try:
                split_condition(conditions[-1])
            except InputError as error:
                raise self._mistake(node, str(error)) from None
        return Each(name, tuple(conditions), self._place(keys[key].start_mark.line)), (*outer, fold(name))

    def _require_use(self, each: Each, asks: list[Ask], sections: list[SectionSpec]) -> None:
        texts = [ask.question for ask in asks]
        for section in sections:
            texts += [ask.question for ask in section.questions] + list(section.each.where if section.each else ())
            if section.matrix:
                texts += [ask.question for ask in section.matrix.columns] + list(section.matrix.rows.where)
        queries = [ask.sql for ask in (*asks, *(ask for section in sections for ask in section.questions)) if ask.sql]
        is_bound = any(name.startswith(fold(each.name).replace(" ", "_")) for sql in queries for name in names_in(sql))
        if not is_bound and not any(fold(each.name) in placeholders(text) for text in texts):
            raise mistake(each.place, f"no question names {{{each.name}}}, so every repeat would be the same. Use it.")

    def _asks(self, node: Node | None, names: _Names) -> tuple[Ask, ...]:
        return tuple(self._ask(each, names) for each in self._list(node))

    def _ask(self, node: Node, names: _Names) -> Ask:
        if not isinstance(node, MappingNode):
            return Ask(self._question(node, names))
        keys = self._keys(node, "a question", KEYS["question"])
        if "question" not in keys and not ("sql" in keys and "label" in keys):
            raise self._mistake(node, "this entry has no question. Add one, or sql with a label.")
        label, chart = self._text(keys.get("label"), names), self._switch(keys.get("chart"), True)
        question = self._question(keys["question"], names) if "question" in keys else ""
        return Ask(question, label, chart, self._sql(keys["sql"], names) if "sql" in keys else "")

    def _sql(self, node: Node, names: _Names) -> str:
        if not isinstance(node, ScalarNode):
            raise self._mistake(node, f"a SELECT is expected here. {_QUOTE_IT}")
        known = {name.replace(" ", "_") + end for name in names for end in ("", *ENDS)}
        try:
            unknown = sorted(names_in(node.value) - known)
        except InputError as error:
            raise self._mistake(node, str(error)) from None
        if unknown:
            raise self._mistake(node, f"${unknown[0]} stands for nothing here. Add it to the parameters.")
        return str(node.value).strip()

    def _question(self, node: Node, names: _Names) -> str:
        text = self._text(node, names)
        if not any(map(str.isalnum, text)) or len(text) > LONGEST_QUESTION:
            raise self._mistake(node, f"a question needs words, and at most {LONGEST_QUESTION:,} characters.")
        return text

    def _text(self, node: Node | None, names: _Names) -> str:
        if node is None:
            return ""
        if not isinstance(node, ScalarNode):
            raise self._mistake(node, f"text is expected here. {_QUOTE_IT}")
        after = self._source[node.end_mark.index : node.end_mark.index + 3]
        if not node.style and after[:2] == " #" and after[2:].strip():
            raise self._mistake(node, "YAML takes all from '#' for a comment. Put the text in quotes.")
        text = str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
        for unknown in sorted(placeholders(text) - set(names)):
            known = ", ".join(f"{{{name}}}" for name in names)
            remedy = f"Use {known}" if names else "Add for_each"
            raise self._mistake(node, f"{{{unknown}}} stands for nothing here. {remedy}, or double the braces.")
        return text

    def _switch(self, node: Node | None, default: bool) -> bool:
        if node is not None and self._text(node, ()).lower() not in _SWITCHES:
            raise self._mistake(node, "true or false is expected here.")
        return default if node is None else _SWITCHES[self._text(node, ()).lower()]

    def _list(self, node: Node | None) -> list[Node]:
        if node is not None and not (isinstance(node, SequenceNode) and node.value):
            raise self._mistake(node, "a list is expected here. Start each entry with '- '.")
        return node.value if node else []

    def _keys(self, node: Node, what: str, allowed: _Names | None) -> _Keys:
        if not isinstance(node, MappingNode) or not node.value:
            listed = f" with the keys {', '.join(allowed)}" if allowed else ""
            raise self._mistake(node, f"{what}{listed} should stand here.")
        keys: _Keys = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._mistake(key, f"a key is expected here. {_QUOTE_IT}")
            if allowed and key.value not in allowed:
                close = difflib.get_close_matches(key.value.lower(), allowed, n=1)
                remedy = f"Did you mean {close[0]!r}?" if close else f"Its keys are {', '.join(allowed)}. {_QUOTE_IT}"
                raise self._mistake(key, f"{what} has no key {key.value!r}. {remedy}")
            if key.value in keys:
                raise self._mistake(key, f"{key.value!r} is given twice. Remove one.")
            keys[key.value] = value
        return keys

    def _place(self, index: int) -> str:
        return f"Line {index + 1} of {self._path}"

    def _mistake(self, node: Node, problem: str) -> InputError:
        return mistake(self._place(node.start_mark.line), problem)
