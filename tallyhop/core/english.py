"""The grammar's one table of English. Patterns run on a question's lower-case words, joined by spaces."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tallyhop.core.filters import Comparison
from tallyhop.core.text import STOPWORDS, stem, wordset
from tallyhop.core.units import DATE, LENGTH, MASS, TIME

Aggregate: TypeAlias = Literal["sum", "mean", "median"]

MONEY = "money"
OF_MONEY = r"\b(?:cost|price|fee|rent|charge|salary|wage|budget|fare)s?\b"
POWER = "[mass]*[length]**2/[time]**3"

# Wording addressed to the assistant is not a condition on the data.
INSTRUCTION = (
    r"(?:please )?(?:assume|pretend|imagine|act as|you are|round|answer|respond|reply|say|be (?:brief|concise)|"
    r"(?:includ|count|keep|show)\w* (?:any |all )?ties|"
    r"keep it|draft|write (?:it|an?)|format|cite|thanks|thank you|yes ?(?:or|/) ?no)\b"
)
COURTESY = (
    r"(?:please|(?:can|could|would) you(?: please)?(?: tell me)?|tell me|i (?:want|need|would like) to know|"
    r"(?:draft|write) (?:a|an) (?:\w+ )?(?:reply|response|e-?mail|note|letter|message)"
    r"(?: to (?:the |a |our )?\w+)?(?: (?:that |which )?(?:say|explain|ask|tell|answer)\w*)?)\b[\s,:]*"
)

# These change nothing: ties are always kept, and documents speak of now.
ASIDES = r"(?:including|include|with|counting|keeping) (?:any |all )?ties|ties included|if any|at the moment"
# The collection's owner or the whole of it, as in "does the college offer" and "are on the register".
OWNER = (
    r"(?:is|are|has|have|does|did|do) (?:(?:the|our) \w+|we)"
    r"(?= (?:offer|run|have|hold|own|use|show|stock|cover|list|manage)\w*(?: so)?(?: in all| in total| altogether)?$)|"
    r"(?:in|on|at) (?:the|our) (?:company|firm|organi[sz]ation|business|estate|network|programme|survey|system)"
)
# A phrasal verb is read as one plain verb. Its other words become "so", which says nothing.
PHRASAL = {
    r"(?:takes?|took|taken) over from": "replaced",
    r"look(?:s|ed)? after": "manages",
    r"in charge of": "manages",
    r"puts? forward": "proposed",
    r"(?:came|comes?|went|go(?:es|ne)?|put) out(?! of)": "published",
    r"(?:took|takes?|taken) place": "happened",
    r"(?:ma[dk]es? it|ended up|ends? up)(?: to| as)?": "became",
    r"(?:in|from) (?:their|the|its) (?:front ?matter|metadata|headers?)": "so",
    r"on behalf of": "for",
    r"or co ?(?:author|writ|wrot|own|sponsor|host|led|lead)\w*": "so",
    r"at all(?=$| ,)": "so",
}
PART_OF_YEAR = r"(?i)\b(?:(first|second|third|fourth|last|latter) (half|quarter)|([HQ])([1-4]))(?: of)? (\d{4})\b"
DECADE = r"\b((?:1[5-9]|20)\d0)s\b"
COUNT = r"how many|(?:total )?number of|count(?: up)?(?: of)?|tally"
SHARE = r"(?:percentage|percent|share|proportion|fraction) of"
LIST = r"^(?:list|show|name|find|give|enumerate|identify|get)"
OPEN = (
    r"^(?:why|explain|describe|summari[sz]e|outline|discuss|tell me about|about)|"
    r"^sum up (?:how|what|the situation)|summary|overview|"
    r"^how (?:do|does|did|can|could|should|to|is|are|was|were|will|would|come)|"
    r"^what (?:happened|went wrong|do we know|should)|what (?:\w+ ){1,6}(?:say|said|decided?) (?:about|on)"
)
COMPARE = r"compare[ds]?|comparison|contrast|differ|differs|differences?|vary|varies|versus|vs|side by side"
GROUP = (
    r"^break|(?:break|broken) down|breakdown|distribution|split|grouped|"
    r"group(?= (?:the|all|them))|categori[sz]e|classify"
)
GROUP_BY = r"by(?: each)?|per|(?:for|in|at|of|from|on|under|with) (?:each|every)|each"
# A slip in one of these is mended, like one in a word of the catalog.
OPERATORS = wordset("average median different distinct percentage proportion compare altogether highest largest")
OPERATING = OPERATORS | wordset("many much mean avg sum break breakdown split group number count compare")
DISTINCT = r"different|distinct|unique|separate"
FREQUENT = r"(most|least) (?:common|commonly|frequent|frequently|often|popular|prolific|usual|used)"
AGGREGATES: dict[Aggregate, str] = {
    "mean": r"on average|average|mean|avg",
    "median": r"median",
    "sum": r"in total|total|totals|sum|add up|combined|altogether|put together|between them|in all",
}
MENTION = (
    r"mention(?:s|ed|ing)?|brings? up|refer(?:s|red|ring)? to|cit(?:e|es|ed|ing)|talks? about|(?:appear|occur)s?$|"
    r"(?:uses?|contains?|includes?|has|have|with) the (?:word|phrase|term)s?"
)
HEARSAY = (
    r"^(?:(?:are|is|were|was) (?:reported|said|known|stated) to (?:have )?|"
    r"(?:(?:explicitly|expressly) )?(?:says?|states?|reports?) (?:that )?)"
)
IN_SO_MANY_WORDS = r"(?i)^(?:is|are) there\b|\b(?:explicit|express)(?:ly)?\b|\b(?:contain|include|mention)s?\b"
SAYING = wordset("say says said state states stated report reports")
ANYWHERE = r"anywhere|at all|by name|(?:in|within) (?:their|the|its) (?:text|body|prose)"
IN_NAME = r"in (?:their|the|its) (?:names?|titles?)|named|titled|called"
SECTION = r"sections?|headings?|chapters?|clauses?"
HAS_SECTION = r"(?:sections?|headings?|chapters?) (?:on|about|called|titled|named|for)"
NEGATORS = wordset("not no never nothing without non except excluding neither nor lack lacks lacking missing")
NEGATING = (
    r"leaving(?: out)?|ignoring|besides|(?:something |anything )?other than|apart from|aside from|outside(?: of)?"
    r"|(?:(?<=are )|(?<=is ))out of"
)
EXCEPTING = wordset("other apart aside leaving ignoring besides outside")
HAVING = wordset("have contain include carry state say")  # a record that is silent on a thing does not have it
POSSESSING = HAVING | wordset("has had having with contains includes carries states lists give gives")
ABSENCE = wordset("no never without lack lacks lacking missing")
AUXILIARIES = wordset("is are was were be been has have had do does did can could will would must should may")
WH_WORDS = wordset("who whom whose what which when where why how")
PREPOSITIONS = wordset("of in on at to for from by with into after before during under about near as")
IRREGULAR_VERBS = wordset(
    """born wrote written made built bought sold won led ran held took taken gave given came went gone began begun
    became known knew sang sung drew drawn grew grown spoke spoken chose chosen sent paid met lost taught brought
    kept told said shot flew flown drove driven saw seen done got shown broke broken fell fought"""
)
# Nouns that ask for "who". Most are known by their endings.
PEOPLE = wordset(
    """person man woman child son wife husband spouse sibling uncle aunt cousin nephew niece king queen prince princess
    chief head lead boss chair chairman ceo star host coach individual figure poet judge chef captain employee"""
)
PERSON_ENDINGS = ("er", "or", "ist", "ent", "ant", "ian", "ess")
NOT_PEOPLE = wordset(
    """number order colour color river water paper center centre quarter border chapter letter matter sector floor
    error motor sensor filter server cluster computer tower power event department government continent agreement
    document payment equipment component incident movement tournament settlement plant restaurant process business
    address success headquarter"""
)
TIMES = r"day\b|spring|summer|autumn|winter|century|week|month|year|after|before|during|when"
NAMED_WITH_OF = wordset("city town village island state province county republic kingdom month")
# Fields that say where a text comes from, and the wording by which a question names such a source.
AUTHORSHIP = wordset("author writer from sender by byline")
PROVENANCE = AUTHORSHIP | wordset("source publisher publication outlet")
# The words between a field's name and its value, and the fields that a preposition implies by itself.
LINKS = wordset("by is was are were of as in at to from :")
_DESTINATIONS = wordset("to destination recipient receiver addressee arrival target")
ROLES = {
    "from": wordset("from origin source sender departure"),
    "to": _DESTINATIONS,
    "into": _DESTINATIONS,
    "by": AUTHORSHIP - {"from"},
}
WRITINGS = r"(?:articles?|reports?|pieces?|story|stories|reviews?|posts?|analysis|coverage|e-?mails?|memos?)"
JOINERS = wordset("and but or , ; that which who whose where with without while yet")
DETERMINERS = wordset("the a an all any each every our my their these those")

BEFORE: dict[str, Comparison] = {
    r"at least|not? (?:less|fewer|earlier) than|a minimum of|since|starting(?: from| in)?": ">=",
    r"(?:on|in|during|at|equal to) or (?:after|above|over|(?:more|greater|higher|later) than)": ">=",
    r"(?:more|greater|higher) than or equal to": ">=",
    r"at most|not? (?:more|later) than|up to(?: and including)?|a maximum of|within|until": "<=",
    r"(?:on|in|during|at|equal to) or (?:before|below|under|(?:less|fewer|lower|earlier) than)": "<=",
    r"(?:less|fewer|lower) than or equal to": "<=",
    r"over|above|exceed(?:s|ed|ing)?|in excess of|after|beyond|past": ">",
    r"under|below|before|prior to": "<",
    r"exactly|precisely|equal to|equals?": "=",
}
AFTER: dict[str, Comparison] = {
    r"(?:or|and) (?:above|over|up|after)|onwards?|plus": ">=",
    r"(?:or|and) (?:below|under|before)": "<=",
}
ROUGHLY = wordset("about around roughly approximately nearly almost")
ADDING = wordset("including plus minus")
DISTRIBUTIVE = wordset("each every per")
UNIVERSAL = r"^(?:are|were|is|was|do|does|did|have|has) (?:all|every)"
SOLELY = wordset("only solely exclusively alone sole")
OF_ANOTHER = wordset("the that those of their its in at for")  # between "than" and what is compared with
BEFORE_ONE = wordset("than least exactly only just")  # elsewhere, "one" is no amount
BEFORE_SIZE = wordset("the our which top bottom what all first last")
RANGE_JOIN = wordset("and to through thru until till")


@dataclass(frozen=True, slots=True)
class Scale:
    """What a comparative or superlative measures: fields by these names, or values of these dimensions."""

    high: bool
    nouns: str = ""
    dimensions: tuple[str, ...] = ()
    """A date runs the other way from an age, so "oldest" is low on one and high on the other."""
    alone: str = ""
    """What it measures only where nothing else is named: "the highest village"."""


_SCALES = {
    "more most greater greatest top maximum max": Scale(True),
    "less least fewer fewest bottom minimum min": Scale(False),
    "higher highest": Scale(True, alone="altitude elevation height"),
    "lower lowest": Scale(False, alone="altitude elevation height"),
    "better best": Scale(True, alone="rating score"),
    "worse worst": Scale(False, alone="rating score"),
    "larger largest bigger biggest": Scale(True, "size area capacity amount population", alone="value"),
    "smaller smallest": Scale(False, "size area capacity amount population", alone="value"),
    "longer longest": Scale(True, "duration length", (TIME, LENGTH)),
    "shorter shortest briefest": Scale(False, "duration length height", (TIME, LENGTH)),
    "heavier heaviest": Scale(True, "weight mass", (MASS,)),
    "lighter lightest": Scale(False, "weight mass", (MASS,)),
    "taller tallest": Scale(True, "height", (LENGTH,)),
    "deeper deepest": Scale(True, "depth", (LENGTH,)),
    "wider widest": Scale(True, "width", (LENGTH,)),
    "narrower narrowest": Scale(False, "width", (LENGTH,)),
    "shallower shallowest": Scale(False, "depth", (LENGTH,)),
    "farther farthest further furthest": Scale(True, "distance range", (LENGTH,)),
    "faster fastest": Scale(True, "speed", ("[length]/[time]",)),
    "slower slowest": Scale(False, "speed", ("[length]/[time]",)),
    "quicker quickest": Scale(False, "duration time", (TIME,)),
    "powerful": Scale(True, "power", (POWER,)),
    "stronger strongest toughest hardest": Scale(True, "strength"),
    "weaker weakest": Scale(False, "strength"),
    "dearer dearest pricier priciest costlier costliest expensive costly": Scale(True, "price cost fee", (MONEY,)),
    "cheaper cheapest": Scale(False, "price cost fee", (MONEY,)),
    "later latest newer newest recent recently younger youngest last": Scale(True, "date year", (DATE,)),
    "earlier earliest sooner soonest older oldest first": Scale(False, "date year", (DATE,)),
}
SCALES = {word: scale for words, scale in _SCALES.items() for word in words.split()}
PLAIN_ADJECTIVES = wordset("expensive costly powerful recent recently")  # they need "more" or "most"
SUPERLATIVES = frozenset(w for w in SCALES if w.endswith("st") or w in ("top", "bottom", "maximum", "minimum"))
COMPARATIVES = frozenset(w for w in SCALES if w.endswith("er") or w in ("more", "less", "worse"))
PLACE = re.compile(r"\b(?:rank\w*|pos\w*|place\w*|seed|pick|peak|finish|standing|grid|chart)\b")
EITHER_WAY = ("best", "better", "worst", "worse", "top", "bottom", "faster", "fastest", "slower", "slowest")
BY_HOW_MUCH = rf"how (?:much|many)(?: \S+)? (?:{'|'.join(sorted(COMPARATIVES))})"
ORDINALS = {"second": 2, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8, "ninth": 9}
BEGINNINGS = r"buil[dt]|found|born|birth|creat|launch|establish|open|made|publish|start"
# Such a date does not say how old a thing is.
ENDINGS = r"expir|\bend|finish|due|until|clos|died|death|last|next|updat|modif"
# Verbs that say only that a thing came about, and so fit any field called just "date".
HAPPENINGS = wordset(
    """placed dated happened occurred logged filed issued raised received entered written created added posted published
    released submitted announced recorded reported opened held"""
)
DIMENSION_NOUNS = {TIME: "duration", MASS: "weight", LENGTH: "length"}
AGE_WORDS = wordset("older oldest younger youngest")
HOW = {"long": "longest", "heavy": "heaviest", "tall": "tallest", "big": "largest", "large": "largest",
       "fast": "fastest", "deep": "deepest", "wide": "widest", "far": "farthest", "often": "quickest"}  # fmt: skip

# These change what is computed, so they never pass for part of a field's name.
OPERATIVE = OPERATING | NEGATORS | EXCEPTING | ADDING | ROUGHLY | COMPARATIVES | SUPERLATIVES

# Verbs, and the nouns by which fields name the same thing.
_SYNONYMS = (
    "write wrote written writer author", "author contribute contributor submit submitter credit byline",
    "tag category topic label keyword", "url link", "update updated modify modified edit revise",
    "cost price priced fee charge spend spent estimate", "pay paid earn salary wage",
    "weigh weight mass", "born birth", "die died death", "last duration", "own owner belong",
    "lead led head manage manager director", "make made build built builder maker manufacturer", "sell sold sale",
    "buy bought purchase", "locate location based live city", "hire join start began begin",
    "depend dependency require prerequisite", "replace supersede successor succeed",
    "hold capacity seat accommodate", "speak spoke language",
    "employ employee staff headcount", "found establish", "size area",
    "sleep bed", "unit quantity qty", "end finish", "leave left", "gross revenue turnover takings earnings",
    "populous population inhabitant resident", "teach taught teacher instructor tutor",
)  # fmt: skip
_ALIKE = [frozenset(map(stem, line.split())) for line in _SYNONYMS]
SYNONYMS = {word: frozenset[str]().union(*(own for own in _ALIKE if word in own)) for line in _ALIKE for word in line}

# A measure that no column has may be a price times a quantity.
WORTH, PRICES, QUANTITIES = (
    frozenset(map(stem, line.split()))
    for line in ("revenue sales turnover value worth spend", "price cost rate", "quantity qty units stock")
)

# It ends a question, and says only that something does not narrow it.
NO_CONDITION = (
    r"(?i)(?:, (?:any \w+|all \w+s)|,? (?:whatever|regardless of|irrespective of)(?: the| their| its)? \w+)(?=[?.]?$)"
)
PAYMENTS = wordset(
    "raise raised give gave given donate donated bill billed invoice invoiced charge charged pay paid spend spent"
)
# Each is some of the people in a table, and not just another word for them.
SOME_PEOPLE = wordset("girls boys women men males females ladies adults minors seniors juniors veterans")
COUNTS_OF_RATES = wordset("units hours days nights weeks months")  # a unit price or an hourly rate counts none
MOVING = wordset("go goes went come comes came")
MAIN_VERBS = wordset("give gives need needs require requires take takes use uses offer offers allow allows let lets")
# Words that carry no condition of their own when they stand beside one.
LIGHT = STOPWORDS | wordset(
    """need needs needed require requires required requiring take takes took taking use uses used using get gets got
    getting give gives gave given go goes went going come comes came end ends ended reach reached reaches become became
    make makes aim aims aimed target targets targeted targeting cover covers covered describe describes described list
    lists listed show shows shown include includes included contain contains contained carry carries offer offers
    state states stated say says said report reports reported recorded marked classed classified set stand stands count
    counts considered belong belongs fall falls put held run runs exist exists appear appears available found feature
    features involve involves deal deals currently now still already today altogether overall total exactly
    inclusive actually really ever explicitly anywhere something anything one ones co please them kind kinds type types
    sort sorts value values rating score amount figure number level name names like got may let i.e e.g ie respectively
    collection documents document docs file files folder text data manual book handbook catalogue catalog spreadsheet
    sheet table database dataset records entries entry record items item things thing fleet portfolio inventory archive
    register roster corpus single worth valued offered carried featured contained together jointly
    flagged provide provides specify specifies specified itself see sees saw seen here
    against shown represented offering expressly explicit ratings scores levels amounts figures"""
)
EMPHATIC = wordset("express explicit")
MEASURES = wordset("length long period duration size")  # they say what sort of value, not of what
ANY_RECORD = wordset("record entry item thing one row")
ANYBODY = wordset("people persons individuals")
# A label such as "Contract owner" says what the records are.
OF_A_RECORD = wordset("no number id ref reference code name title owner")
IDS = wordset("id ids identifier identifiers")
FILE_NOUNS = wordset("file document doc source")

# A value that holds only at first, or held only before, is not the regular one.
ONE_OFF = r"\b(?:first|initial(?:ly)?|once only|one-off|on a new|when new|\w+-in)\b"
FORMER = r"\b(?:earlier|previous(?:ly)?|former(?:ly)?|used to|originally|old|no longer|edition|replaced an?)\b"
UNREAL = (
    r"\b(?:plan(?:s|ned)?|propos\w+|expect\w*|estimat\w+|target(?:ed)?|forecast|budget(?:ed)?|hop(?:e|es|ed|ing)|"
    r"suspect\w*|guess\w*|feared|afraid|thought|would|might|if|asked for|requested|quoted|intended|considered)\b"
)
CORRECTED = (
    r"\b(?:now|actual(?:ly)?|in the end|in all|in total|eventually|final(?:ly)?|"
    r"after that|(?:cut|raised|reduced|extended|changed) to)\b"
)
REGULAR = r"\b(?:every|each|intervals?|regular(?:ly)?|thereafter|subsequent(?:ly)?|from then on|after that|now)\b"
DENIAL = (
    r"\b(?:no|not|never|none|nothing|neither|nor|without|cannot|unlike|instead of|rather than|ruled out)\b|n['’]t\b"
)
