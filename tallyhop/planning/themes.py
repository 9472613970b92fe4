"""Plan a question about themes or a topic. The grammar plans whatever else it says, as a filter."""

import re
from dataclasses import replace

from tallyhop.core.catalog import FieldInfo, Kind
from tallyhop.core.question import Words
from tallyhop.core.text import singular, stems, words, wordset
from tallyhop.planning import plan as p
from tallyhop.planning.builder import going_on_from
from tallyhop.planning.figures.mentions import COUNT, COUNTS
from tallyhop.planning.grammar.ground import Grounded, ground
from tallyhop.planning.grammar.planner import plan_by_grammar
from tallyhop.planning.grammar.vocabulary import CLEARLY, KindIndex, Vocabulary
from tallyhop.planning.plan import Measure
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus

_SPEAKERS = (
    r"customers?|users?|people|clients?|employees?|staff|guests?|respondents?|reviewers?|patients?|students?|"
    r"residents?|members?|visitors?|tenants?|passengers?|callers?|they"
)
_TEXTS = wordset(
    "ticket message review complaint comment feedback response email mail request survey answer note report call post"
)
_MATTERS = (
    r"themes?|topics?|subjects|complaints?|issues?|problems?|concerns?|reasons?|requests?|questions|pain points?|"
    r"frustrations?|trends|patterns"
)
_LEADING = (
    r"most (?:common|frequent|mentioned|reported|discussed)|commonest|main|top|biggest|largest|major|key|"
    r"recurring|common|frequent|chief"
)
_SAYING = (
    r"complain\w*|ask\w*|writ\w+|wrote|talk\w*|say\w*|contact\w*|call\w*|unhappy|upset|worr\w+|struggl\w+|"
    r"mention\w*|report\w*|rais\w+|comment\w*|moan\w*"
)
_SORTING = r"cluster|group|categori[sz]e|classify|sort|bucket|divide|split|break(?: down)?"
_BY_THEME = (
    r"(?:by|into|per|for each|in each) (?:\w+ )?(?:themes?|topics?|subjects?|issues?|groups|clusters|categories)"
)
_EXPLICIT = re.compile(r"\bthemes\b|\b(?:by|per|each|common|frequent) theme\b|^cluster\b")
_THEMES = re.compile(
    rf"{_EXPLICIT.pattern}|\btopics\b|\b(?:{_LEADING}) (?:(?:{COUNT}) )?(?:(?:{_SPEAKERS}|kinds? of|"
    rf"types? of) )?(?P<matter>{_MATTERS})\b|\b{_BY_THEME}\b"
    rf"|^(?:what|why) (?:do|did|are|were|have) .*\b(?:{_SPEAKERS})\b.* (?:{_SAYING})\b|^what (?:are|"
    r"were) (?:the|these|our) [\w ]+ about$"
    rf"|^(?:what|which) (?:(?:kinds?|types?|sorts?) of )?(?P<which>{_MATTERS})\b.*\b(?:most|often|comes? up|"
    rf"{_SAYING})\b"
    rf"|^what comes up\b|^(?:{_SORTING}) (?:the|all|our|these) \w+$"
)
_CATEGORIES = re.compile(
    rf"^(?:(?:{_SORTING})|how many)\b.*?(?P<list> (?:into|as|under|among)(?: (?:the|"
    r"these)? ?(?:\w+ )?categories)?:? (?P<names>.+(?:,| and | or ).+))$"
)
_ABOUT = re.compile(
    rf"\b(?:(?:(?:that |which )?(?:are|were|is) )?(?:(?:{_SAYING}) )?(?:about|regarding|concerning|related to|"
    r"to do with)|relate to|concern|deal with|complain of) (?P<topic>.+)$"
)
_ASKS_COUNT = re.compile(
    r"^(?:(?P<count>how many|count|(?:what is )?(?:the )?number of)|(?P<share>what (?:share|percentage|"
    r"percent|proportion|fraction))|which|list|show(?: me)?|find)\b(?: of)?"
)
_SPLIT = re.compile(
    r",? \b(?:(?:split|broken down|grouped) )?(?:by|per|(?:for|in|at|from) each|"
    r"across) (?P<field>[\w ]+?)(?=$|,| (?:in|for|from|since|among) )"
)
_IDLE = re.compile(
    rf"\b(?:{_BY_THEME}|(?:{_LEADING})(?: (?:{COUNT}))?|(?:{COUNT}) (?=(?:{_LEADING}|{_MATTERS})\b)|"
    rf"{_MATTERS}|{_SPEAKERS}|{_SAYING}|{_SORTING}|"
    r"what|why|which|how many|are|is|were|was|do|did|does|have|there|the|our|these|all|us|me|show|list|give|"
    r"find|identify|"
    r"summari[sz]e|rank|about|most(?:ly)?|mainly|often|usually|comes? up|appear|emerge|kinds?|types?|sorts?|"
    r"support|get in touch|us for)\b",
    re.IGNORECASE,
)
_LONGEST_QUESTION = 20  # words of content; a longer one describes a thing to find
_FREE_WORDS = 5  # on average; shorter values are labels
_MOST_LEFT_OVER = 3  # words; a question with more that no field explains is about something else


def _is_free_text(info: FieldInfo) -> bool:
    """Sentences, and seldom the same ones twice."""
    if info.key[0] == "@" or " > " in info.key or info.type not in ("prose", "text", "list"):
        return False
    if info.type == "prose" or not info.values:
        return info.type == "prose"
    is_wordy = sum(len(value.split()) for value in info.values) >= (_FREE_WORDS - 2 * (info.type == "list")) * len(
        info.values
    )
    return is_wordy and (len(info.values) * 5 > info.count or len(info.values) > 50)


def _is_rows(kind: Kind) -> bool:
    return all(group.startswith("rows") for group in kind.groups)


def _subject(corpus: Corpus, grounded: Grounded, is_explicit: bool) -> tuple[KindIndex, tuple[str, ...]] | None:
    """The kind that has free text, and the fields that hold it. Other documents have themes only by that word."""
    tokens = [(i, grounded.words[i]) for i in range(len(grounded.words))]
    options = []
    for index in corpus.derive(Vocabulary).kinds:
        free = [info for info in index.fields if _is_free_text(info) and info.count * 4 >= index.kind.count]
        named = [n.info for n in index.named(tokens) if n.score >= 1 and n.info in free]
        if _is_rows(index.kind) and free:
            options.append((index, tuple(info.key for info in named or free)))
        elif not _is_rows(index.kind) and (is_explicit or _TEXTS - {"report", "note"} & set(index.kind.nouns)):
            options.append((index, tuple(info.key for info in named)))
    called = [option for option in options if any(option[0] is index for _, index in grounded.kinds)]
    return next(iter(called or sorted(options, key=lambda option: not _TEXTS & set(option[0].kind.nouns))), None)


def _field_named(index: KindIndex, text: str) -> FieldInfo | None:
    named = index.named(list(enumerate(Words(text).tokens)))
    return next(
        (n.info for n in named if n.score >= CLEARLY and not _is_free_text(n.info) and n.info.key[0] != "@"), None
    )


def _is_value(index: KindIndex, topic: str) -> bool:
    held = index.values.having(tuple(stems(topic)))
    return any(
        key[0] != "@" and not _is_free_text(index.kind.fields[key]) and any(w for _, w in held[key]) for key in held
    )


async def plan_themes(run: Run, grounded: Grounded) -> p.Plan | None:
    text = " ".join(grounded.words.text.split()).rstrip("?.! ")
    if len(grounded.words.content()) > _LONGEST_QUESTION:
        return None
    low = text.lower() if len(text.lower()) == len(text) else text
    theme, categories, counting = _THEMES.search(low), _CATEGORIES.match(low), _ASKS_COUNT.match(low)
    about = None if categories else _ABOUT.search(low)
    if (about and not words(_IDLE.sub(" ", about["topic"]))[:1]) or (
        about and re.match(r"(?:the )?most\b|mostly|in |by |per |for each|\d", about["topic"])
    ):
        about = None
    if not (theme or categories or (counting and about)) or not (
        found := _subject(run.corpus, grounded, bool(_EXPLICIT.search(low)))
    ):
        return None
    index, keys = found
    matter = theme and (theme["matter"] or theme["which"] or words(theme[0])[-1])
    if matter and re.fullmatch(f"{_MATTERS}|categories|groups", matter) and _field_named(index, matter):
        return None  # a column says it
    rest, by, topics = text, None, tuple[str, ...]()
    names = _listed(text[categories.start("names") :]) if categories else ()
    if categories:
        rest = text[: categories.start("list")]
        if low.startswith("how many") and not re.search(r"\b(?:falls?|go|belong|categor\w+)\b", low):
            return None
    if (theme or categories) and (
        split := next((s for s in _SPLIT.finditer(rest) if _split_by(index, s["field"])), None)
    ):
        by, rest = _split_by(index, split["field"]), rest.replace(split[0], " ")
    if about and (again := _ABOUT.search(rest.lower())):
        topic, filtered = await _topic_and_filter(run, index, rest[again.start("topic") :])
        topics, rest = _listed(topic, "or"), f"{rest[: again.start()]} {filtered}"
    if all(_is_value(index, each) for each in topics or names) and (topics or names):
        return None
    rest = _ASKS_COUNT.sub(" ", rest[:1].lower() + rest[1:])
    narrowed = await _filter(
        run,
        index,
        keys,
        re.sub(r"\bcategor\w+|\bfall\b", " ", _IDLE.sub(" ", rest)),
        is_strict=not theme and not categories,
    )
    if narrowed is None:
        return None
    plan = going_on_from(narrowed)
    chosen = whole = len(plan.steps) - 1
    is_contrast = len(topics) > 1 and re.search(r" (?:vs\.?|versus) |,", low[about.start() :] if about else "")
    if topics and not is_contrast:
        chosen = plan.add(p.About(whole, keys, topics))
    if not (theme or categories or is_contrast):
        assert counting
        plan.add(
            p.Compute("share", chosen, whole)
            if counting["share"]
            else p.Compute("count" if counting["count"] else "list", chosen)
        )
        return plan.built()
    size = re.search(rf"\binto ({COUNT}) |\b(?:(?:{_LEADING}) ({COUNT})\b|({COUNT}) (?:{_LEADING})\b)", low)
    n = max(int(COUNTS.get(size[size.lastindex or 0]) or size[size.lastindex or 0]), 1) if size else None
    is_k = bool(size and size[1])
    wants_largest = not size and bool(
        re.search(r"\bmost\b|\b(?:is|was) the (?:commonest|main|top|biggest|largest)\b", low)
    )
    plan.add(
        p.Themes(
            chosen,
            keys,
            topics if is_contrast else names,
            by,
            n if is_k else None,
            None if is_k else n,
            wants_largest,
        )
    )
    return plan.built()


def _listed(text: str, conjunctions: str = "and|or") -> tuple[str, ...]:
    parts = re.split(rf"[,;] (?:and |or )?| (?:{conjunctions}|vs\.?|versus) ", text)
    names = (re.sub(r"^about ", "", part.strip(" \"'“”‘’")) for part in parts)
    return tuple(dict.fromkeys(name for name in names if name and name.lower() not in ("other", "others", "the rest")))


def _split_by(index: KindIndex, text: str) -> p.Attribute | None:
    dated = next((info for info in index.fields if info.type == "date"), None)
    measure: Measure = "year" if singular(text.lower()) == "year" else "month"
    if info := _field_named(index, text):
        return p.Attribute(info.key, measure if info.type == "date" else "value")
    return p.Attribute(dated.key, measure) if dated and singular(text.lower()) == measure else None


async def _topic_and_filter(run: Run, index: KindIndex, text: str) -> tuple[str, str]:
    """ "Refunds in March" is a topic and a filter, if fields decide its second part."""
    for tail in re.finditer(
        r" (?:in|from|since|before|after|during|between|on|at|with|for|among|that|are|were) ", text
    ):
        plan = await _filter(run, index, (), text[tail.start() :], is_strict=True)
        if plan and not plan.doubts:
            return text[: tail.start()], text[tail.start() :]
    return text, ""


async def _filter(run: Run, index: KindIndex, keys: tuple[str, ...], text: str, is_strict: bool) -> p.Plan | None:
    """A plan whose last step selects the records. Words that only a reading could test are named as left out."""
    kind = index.kind
    own = {*kind.nouns, kind.name, *_TEXTS, *(singular(word) for key in keys for word in key.split())}
    kept = " ".join(word for word in text.split() if singular(word.lower().strip(",")) not in own)
    kept = re.sub(
        r"^(?:(?:in|of|from|among|across|for|by) )+(?=(?:in|of|from|among|for|by|with|since|before|after)\b)|"
        r"(?: (?:in|of|from|among|for|by))+$",
        "",
        kept,
    )
    left = Words(kept)
    everything = p.Plan([p.Select(kind.name)])
    if not left.content():
        return everything
    plan = await plan_by_grammar(run, await ground(f"List the {kind.plural} {kept}", run.corpus))
    last = plan.steps[-1] if plan.steps else None
    select = plan.steps[last.of] if isinstance(last, p.Compute) and last.op == "list" else None
    if plan.refusal:
        return None
    if not isinstance(select, p.Select) or select.kind != kind.name or select is not plan.steps[-2]:
        plan, tests, unread = everything, [], [kept]
    else:
        tests = [test for test in p.conjuncts(select.where) if not any(isinstance(x, p.Reads) for x in p.leaves(test))]
        unread = [leaf.ask.topic for leaf in p.leaves(select.where) if isinstance(leaf, p.Reads)]
        plan = replace(plan, steps=[*plan.steps[:-2], replace(select, where=p.AllOf(tuple(tests)))])
    is_named = any(isinstance(leaf, p.Named) for test in tests for leaf in p.leaves(test))
    if is_named or (unread and (is_strict or len(Words(" ".join(unread)).content()) > _MOST_LEFT_OVER)):
        return None
    doubts = [f'No field says "{each}", so the {kind.plural} were not narrowed by it.' for each in unread]
    return replace(plan, doubts=[*plan.doubts, *doubts])
