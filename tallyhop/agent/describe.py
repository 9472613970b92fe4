"""A plan in words, so that a user can see how the question was understood."""

from tallyhop.core.catalog import Kind
from tallyhop.core.dates import Period
from tallyhop.core.formula import written
from tallyhop.core.quantities import Quantity, show_value
from tallyhop.core.text import clip
from tallyhop.finding.steps import Find, Weigh
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.attributes import describe_field
from tallyhop.planning.grammar.vocabulary import Vocabulary
from tallyhop.tools.metadata import FieldTest

_VERBS = {
    "max": "highest",
    "min": "lowest",
    "any": "whether there are",
    "same": "whether it is the same:",
    "value": "look up",
    "distinct": "count the distinct values:",
    "difference": "difference in",
}

_WEIGHINGS = {
    "min": "the lesser of", "max": "the greater of", "more": "whether the first is greater:",
    "less": "whether the first is less:", "same": "whether these are the same:", "all": "whether both hold:",
    "likeliest": "which holds:", "shared": "what these share:",
}  # fmt: skip


def _operand(operand: object) -> str:
    if isinstance(operand, Quantity):
        return show_value(operand.amount, operand.unit)
    if isinstance(operand, Period):
        return str(operand.first) if operand.first == operand.last else f"{operand.first}..{operand.last}"
    if isinstance(operand, tuple):
        return " or ".join(clip(text, 40) for text in operand[:3]) + f" or {len(operand) - 3} more" * (len(operand) > 3)
    return str(operand)


def describe_attribute(attribute: p.Attribute, kind: Kind) -> str:
    if attribute.ask:
        return f'"{attribute.ask.topic}"'
    name = describe_field(kind.fields[attribute.key or ""])
    return {"value": name, "length": f"number of {name}"}.get(attribute.measure, f"{attribute.measure} of {name}")


def describe_condition(condition: p.Condition, kind: Kind, plan: p.Plan, vocabulary: Vocabulary) -> str:
    def say(part: p.Condition) -> str:
        match part:
            case p.AllOf(parts):
                return " and ".join(filter(None, map(say, parts)))
            case p.AnyOf(parts):
                return f"({' or '.join(map(say, parts))})"
            case p.Negated(inner):
                return f"not ({say(inner)})"
            case p.Named(_, names):
                return f"name is {_operand(names)}"
            case p.NameHas(words):
                return f'name has "{words}"'
            case p.Mentions(phrase):
                return f'text mentions "{phrase}"'
            case p.Reads(ask, bounds):
                limits = " and ".join(f"{op} {_operand(limit)}" for op, limit in bounds)
                return f'"{ask.topic}" {limits}' if bounds else f'text says "{ask.topic}"'
            case p.Refers(key, step, _, True):
                return f"{key} is that of ({describe_step(plan, step, vocabulary)})"
            case p.Refers(key, step, inverse):
                other = describe_step(plan, step, vocabulary)
                return f"named in {key} of ({other})" if inverse else f"{key} names ({other})"
            case FieldTest(key, op, operand, measure):
                name = describe_attribute(p.Attribute(key, measure), kind).partition(" (")[0]
                word = {"is": "has" if kind.fields[key].type == "list" else "=", "~": "contains"}.get(op, op)
                return f"{name} is given" if op == "exists" else f"{name} {word} {_operand(operand)}"

    return f"where {said}" if (said := say(condition)) else ""


def describe_step(plan: p.Plan, number: int, vocabulary: Vocabulary) -> str:
    def of(earlier: int) -> str:
        return describe_step(plan, earlier, vocabulary)

    step, kind = plan.steps[number], vocabulary.index(plan.kind_of(number) or "").kind
    match step:
        case Find():
            question = step.question
            for earlier in step.after:
                question = question.replace(f"{{{earlier}}}", f"({of(earlier)})")
            return f"find: {question}" + (f" in {of(step.within)}" if step.within is not None else "")
        case p.Select():
            is_share = any(isinstance(s, p.Compute) and s.op == "share" for s in plan.steps)
            among = "" if step.among is None or is_share else f" among ({of(step.among)})"
            return f"{kind.plural} {describe_condition(step.where, kind, plan, vocabulary)}".strip() + among
        case p.Extract():
            return f"{describe_attribute(step.attribute, kind)} of {of(step.of)}"
        case p.Figure():
            return step.name
        case p.Calculate():
            return written(step.formula, of)
        case p.Tabulate():
            return f"{_VERBS.get(step.pick, 'compare')}: {'; '.join(of(earlier) for *_, earlier in step.parts)}"
        case p.About():
            return f"{of(step.of)} about {_operand(step.topics)}"
        case p.Themes():
            by = f", by {describe_attribute(step.by, kind)}" if step.by else ""
            return (
                f"{', '.join(step.categories) or 'themes'} in {' and '.join(step.keys) or 'the text'} "
                f"of {of(step.of)}{by}"
            )
        case p.Join():
            return "; ".join(of(earlier) for _, earlier in step.parts)
        case Weigh():
            return f"{_WEIGHINGS[step.op]} {' and '.join(f'({of(earlier)})' for _, earlier in step.parts)}"
    if step.having:
        return f"count by {of(step.of)}, if {' and '.join(f'{op} {limit:g}' for op, limit in step.having)}"
    if step.op == "group":
        return (
            f"{step.within} by {of(step.of)}"
            if step.other is None
            else f"{step.within} {of(step.other)}, by {of(step.of).partition(' of ')[0]}"
        )
    whole = f" among {of(step.other)}" if step.other is not None else ""
    size = f" (in place {step.n})" if step.is_nth else f" {step.n}" * (step.n > 1)
    return f"{_VERBS.get(step.op, step.op)}{size} {of(step.of)}{whole}"


def describe(plan: p.Plan, number: int, vocabulary: Vocabulary) -> str:
    taken = f"; took {', '.join(dict.fromkeys(plan.notes + plan.dates))}" if plan.notes or plan.dates else ""
    return describe_step(plan, number, vocabulary) + taken if plan.steps else ""
