"""The one table of accounting vocabulary: what people call a measure, and what statements call its row."""

import re
from dataclasses import dataclass
from functools import cache

from tallyhop.core.text import stem, words, wordset
from tallyhop.ingest.figures.tables import Statement

# Words that tell one line item from no other, in a question or in a label.
LIGHT = wordset(
    """what whats which was were is are be been the a an of for in at on as to by from and did does do have has had how
    much many s its their our we it there total totals amount amounts value figure figures level size sum end ending
    ended year years fiscal financial full during report reported reports record recorded generate generated make made
    spend spent pay paid out post posted hold held book booked carry company companies firm business unadjusted overall
    annual consolidated me us give show tell state find get list calculate compute determine work please worth bring
    brought incur incurred each every respectively""",
)
# Words that one wording of a line item has and another leaves out.
SOFT = frozenset(map(stem, wordset("net expense cost spending charge segment division region balance")))
STATEMENT_NAMES: dict[Statement, str] = {
    "cash": r"cash[ -]?flows? statements?|statements? of cash[ -]?flows?",
    "balance": r"balance sheets?|statements? of financial (?:position|condition)",
    "income": r"income statements?|statements? of (?:income|operations|earnings|profit (?:or|and) loss)|"
    r"(?:p ?& ?l|profit (?:and|&) loss)(?: statements?| accounts?)?",
}
COST = re.compile(r"(?i)(?!.*(?:income|gain|benefit|net\b|accrued|prepaid)).*\b(?:expenses?|costs?)\b(?<!at cost).*")
PER_SHARE = re.compile(r"(?i)\bper (?:\w+ ){0,3}(?:share|unit|ads)\b|\beps\b")
SHARES = re.compile(
    r"(?i)\b(?:average|number of|outstanding)\b.{0,50}\bshares\b|^shares\b|\bshares (?:used|outstanding)"
)
COUNTED = re.compile(
    r"(?i)^(?:total |average )?(?:number of|employees$|headcount|staff$|stores$|ftes?\b)|\((?:number|ftes?|"
    r"units)\)|ratio$"
)


@dataclass(frozen=True, slots=True)
class Measure:
    names: str
    """Parted by commas. The first is the one that answers show."""
    statement: Statement | None = None
    rows: tuple[str, ...] = ()
    """Patterns for the whole of a row's label, in lower case and without brackets, best first."""
    is_cost: bool = False
    """People give it as a positive amount, whichever sign the statement prints."""
    formula: str = ""
    """In the words of a question. It stands in where no row has the measure."""
    is_percent: bool = False

    @property
    def name(self) -> str:
        return self.names.partition(",")[0]


_PPE = (
    r"(?:property (?:plant )?and equipment|plant and equipment|land buildings and equipment|pp and e|"
    r"(?:tangible )?fixed assets)"
)
_PROFIT = r"(?:income|earnings|profit|loss|result)(?: (?:or |and )?(?:income|loss|earnings|profit))?"
_OWNERS = r"(?!.*(?:non ?controlling|minority|per (?:\w+ )?share|participating))"
_EQUITY = r"(?:(?:share|stock)(?:holders?|owners?)(?: s)? )"
_CASH = r"(?:net |total )?cash (?:in|out)?(?:flows? )?(?:(?:provided|generated|used|by|in|for|from|of|and|or) )*"
_DEPRECIATION = r"depreciation(?: depletion)?(?: and)? amorti[sz]ation"


def _flow(activity: str) -> tuple[str, ...]:
    return rf"{_CASH}{activity} activities", rf"{_CASH}(?:continuing )?{activity}(?: activities)?(?: .*continuing.*)?"


MEASURES = (
    Measure(
        "revenue, sales, turnover, top line, operating revenue, sales revenue",
        "income",
        (
            r"total (?:net |operating )*(?:revenues?|sales|turnover)",
            r"(?:net |operating )*(?:revenues?|sales|turnover)(?: net)?",
            r"(?:net )?sales to customers|revenues? from contracts with customers|"
            r"(?:total )?(?:net )?sales and (?:other )?(?:operating )?revenues?",
        ),
    ),
    Measure(
        "cost of sales, cost of goods sold, cogs, cost of revenue, cost of goods, cost of products sold",
        "income",
        (
            r"total costs? of (?:sales|revenues?|goods sold)",
            r"merchandise costs",
            r"costs? of (?:net )?(?:sales|revenues?|(?:goods|products|merchandise)(?: and services)? sold)"
            r"(?: (?:exclu|inclu).*)?",
        ),
        is_cost=True,
    ),
    Measure(
        "gross profit, gross income",
        "income",
        (r"(?:total )?gross (?:profit|margin|income)",),
        formula="revenue - cost of sales",
    ),
    Measure(
        "operating income, operating profit, ebit, income from operations, operating earnings, operating result",
        "income",
        (rf"(?:total )?operating {_PROFIT}", rf"{_PROFIT} from operations|ebit|earnings before interest and taxes"),
    ),
    Measure(
        "operating expenses, opex, operating costs",
        "income",
        (r"total operating (?:expenses|costs)(?: and expenses)?", r"operating (?:expenses|costs)"),
        is_cost=True,
    ),
    Measure(
        "selling and administrative expense, sg&a, sga, selling general and administrative",
        "income",
        (r"(?:total )?selling (?:general )?and administrative(?: expenses?| costs)?",),
        is_cost=True,
    ),
    Measure(
        "research and development, r&d",
        "income",
        (r"research (?:and )?development(?: and \w+)?(?: expenses?| costs)?",),
        is_cost=True,
    ),
    Measure(
        "interest expense, finance costs, interest cost",
        "income",
        (r"interest expenses?|financ(?:e|ial) (?:costs|expenses)", r"(?:net )?interest expense net.*"),
        is_cost=True,
    ),
    Measure(
        "income before tax, pretax income, pre tax income, pre tax profit, profit before tax, "
        "earnings before tax, income before income tax, ebt",
        "income",
        (
            rf"{_PROFIT} (?:from continuing operations )?before (?:provision for )?(?:income )?tax(?:es|"
            r"ation)?(?: and .*| expense)?",
        ),
    ),
    Measure(
        "income tax, tax, provision for income taxes, tax provision, income tax provision",
        "income",
        (
            r"(?:(?:benefit )?provision (?:benefit )?for )?(?:income )?tax(?:es|ation)?(?: (?:expense|"
            r"provision|benefit|charge|on income))*",
        ),
        is_cost=True,
    ),
    Measure(
        "net income, net profit, net earnings, profit, earnings, net loss, bottom line, profit after tax, "
        "net income attributable to shareholders, "
        "net income attributable to stockholders, net income attributable to common shareholders, "
        "profit attributable to owners",
        "income",
        (
            rf"{_OWNERS}(?:consolidated )?(?:net )?{_PROFIT} (?:for the \w+ )?(?:attributable|available|"
            r"applicable) to .*",
            rf"(?:consolidated )?net {_PROFIT}(?: for the (?:year|period))?|"
            rf"{_PROFIT} (?:for the (?:financial )?(?:year|period)|after tax(?:ation)?)",
        ),
    ),
    Measure(
        "diluted earnings per share, diluted eps, eps, earnings per share, eps diluted",
        "income",
        (
            rf"(?=.*diluted)(?!.*(?:shares|continu)).*(?:{_PROFIT}.* per (?:\w+ ){{0,3}}share|eps).*",
            rf"(?:net )?{_PROFIT} per (?:\w+ )?share|eps",
        ),
    ),
    Measure(
        "basic earnings per share, basic eps, eps basic",
        "income",
        (rf"(?=.*basic)(?!.*(?:shares|continu)).*(?:{_PROFIT}.* per (?:\w+ ){{0,3}}share|eps).*",),
    ),
    Measure(
        "dividends per share, dividend declared per share, dps",
        "income",
        (r"(?:cash )?dividends? (?:declared |paid )?per (?:\w+ )?share.*",),
    ),
    Measure(
        "cash and equivalents, cash, cash and cash equivalents, cash on hand",
        "balance",
        (r"cash and (?:cash )?equivalents|cash(?: at bank.*)?",),
    ),
    Measure(
        "accounts receivable, receivables, ar, trade receivables, debtors",
        "balance",
        (
            r"(?:trade )?(?:accounts? )?(?:and (?:notes|other) )?receivables?(?: trade)?(?: (?:net|"
            r"less)\b.*)?|(?:trade )?debtors",
        ),
    ),
    Measure(
        "inventory, stock on hand, merchandise inventory",
        "balance",
        (r"total inventor(?:y|ies)(?: net)?", r"(?:merchandise )?inventor(?:y|ies)(?: net)?|stocks"),
    ),
    Measure("current assets", "balance", (r"total current assets", r"current assets")),
    Measure(
        "net property and equipment, pp&e, ppe, property plant and equipment, property and equipment, fixed assets",
        "balance",
        (rf"(?:total )?(?:net {_PPE}|{_PPE} (?:at cost )?(?:net|less)\b.*)", rf"(?:total )?{_PPE}"),
    ),
    Measure("goodwill", "balance", (r"goodwill(?: net)?",)),
    Measure("total assets", "balance", (r"total assets",)),
    Measure(
        "accounts payable, payables, ap, trade payables, creditors",
        "balance",
        (r"(?:trade )?(?:accounts? )?(?:and other )?payables?(?: trade)?|trade creditors",),
    ),
    Measure("current liabilities", "balance", (r"total current liabilities", r"current liabilities")),
    Measure(
        "long-term debt, long term borrowings",
        "balance",
        (r"long term (?:debt|borrowings)(?: (?:net|less|excluding)\b.*)?",),
    ),
    Measure("total liabilities", "balance", (r"total liabilities",), formula="total assets - equity with minorities"),
    Measure(
        "shareholders' equity, equity, stockholders equity, book value of equity",
        "balance",
        (
            rf"total (?!liabilities)(?:\w+ ){{0,4}}{_EQUITY}(?:equity|deficit)(?: deficit| equity)?",
            rf"(?:total )?{_EQUITY}?equity(?: attributable to (?!non).*)?",
        ),
    ),
    Measure("equity with minorities", "balance", (r"total equity", rf"total {_EQUITY}(?:equity|deficit)")),
    Measure("retained earnings", "balance", (r"retained earnings(?: deficit)?|accumulated deficit",)),
    Measure(
        "operating cash flow, cash from operations, cash flow from operations, "
        "cash flow from operating activities, cash from operating activities, "
        "cash provided by operating activities, cash provided by operations, "
        "cash used in operating activities, cfo, ocf",
        "cash",
        (*_flow("operating"), rf"{_CASH}operations|operating cash flow"),
    ),
    Measure(
        "investing cash flow, cash flow from investing activities, cash from investing activities, "
        "cash flow from investing",
        "cash",
        _flow("investing"),
    ),
    Measure(
        "financing cash flow, cash flow from financing activities, cash from financing activities, "
        "cash flow from financing",
        "cash",
        _flow("financing"),
    ),
    Measure(
        "capital expenditure, capex, capital spending, purchases of property and equipment, purchases of pp&e",
        "cash",
        (
            r"capital (?:expenditures?|spending)|capex",
            r"(?:purchases?|additions?|acquisitions?|payments?|expenditures|investments?|"
            rf"capital expenditures) (?:of|to|for|in) (?:{_PPE}|property|land buildings).*",
        ),
        is_cost=True,
    ),
    Measure(
        "depreciation and amortization, d&a, depreciation and amortisation",
        "cash",
        (rf"{_DEPRECIATION}(?: expenses?)?", rf"{_DEPRECIATION} .*|depreciation (?:of|and) .*amorti[sz]ation.*"),
        is_cost=True,
        formula="depreciation + amortization",
    ),
    Measure("depreciation", "cash", (r"depreciation(?: expense| of (?!.*amorti).*)?",), is_cost=True),
    Measure(
        "amortization, amortisation",
        "cash",
        (r"amorti[sz]ation(?: expense| of (?:\w+ )?intangibles?(?: assets)?)?", r"amorti[sz]ation (?:\w+ )?and other"),
        is_cost=True,
    ),
    Measure(
        "stock-based compensation, share based compensation, sbc, share based payments",
        "cash",
        (r"(?:stock|share) based (?:compensation|payments?)(?: expense)?",),
        is_cost=True,
    ),
    Measure(
        "dividends paid, cash dividends, dividend payments",
        "cash",
        (
            r"(?!.*(?:non ?controlling|received|per \w*\s?share|declared|payable))(?:cash |"
            r"common (?:stock )?|payments? of (?:cash )?)?dividends?\b.*",
        ),
        is_cost=True,
    ),
    Measure(
        "share repurchases, buybacks, share buybacks, stock buybacks, stock repurchases",
        "cash",
        (
            r"(?:re)?purchases? of (?:common|treasury|own|ordinary) (?:stock|shares).*|(?:common stock|share|"
            r"stock) repurchase[sd]?",
        ),
        is_cost=True,
    ),
    Measure(
        "employees, headcount, number of employees, staff, workforce",
        None,
        (r"(?:total |average )?(?:number of )?(?:employees|headcount|staff)(?: at year end)?",),
    ),
    Measure("EBITDA", "income", (r"ebitda",), formula="operating income + d&a"),
    Measure("free cash flow, fcf", "cash", (r"free cash flow",), formula="operating cash flow - capex"),
    Measure("working capital", formula="current assets - current liabilities"),
    Measure("gross margin", formula="gross profit / revenue", is_percent=True),
    Measure("operating margin", formula="operating income / revenue", is_percent=True),
    Measure("net margin", formula="net income / revenue", is_percent=True),
    Measure("effective tax rate, tax rate", formula="income tax / income before tax", is_percent=True),
    Measure("return on assets, roa", formula="net income / average total assets", is_percent=True),
    Measure("return on equity, roe", formula="net income / average equity", is_percent=True),
    Measure("current ratio, working capital ratio", formula="current assets / current liabilities"),
    Measure("quick ratio, acid test ratio", formula="(current assets - inventory) / current liabilities"),
    Measure("operating cash flow ratio", formula="operating cash flow / current liabilities"),
    Measure("asset turnover, asset turnover ratio", formula="revenue / average total assets"),
    Measure("fixed asset turnover, fixed asset turnover ratio", formula="revenue / average pp&e"),
    Measure("inventory turnover, inventory turnover ratio", formula="cost of sales / average inventory"),
    Measure("receivables turnover, receivables turnover ratio", formula="revenue / average receivables"),
    Measure("days inventory outstanding, dio", formula="365 * average inventory / cost of sales"),
    Measure("days sales outstanding, dso", formula="365 * average receivables / revenue"),
    Measure("days payable outstanding, dpo", formula="365 * average payables / cost of sales"),
    Measure("cash conversion cycle, ccc", formula="dio + dso - dpo"),
    Measure(
        "interest coverage, interest coverage ratio, interest cover", formula="operating income / interest expense"
    ),
    Measure("dividend payout ratio, payout ratio", formula="dividends paid / net income"),
    Measure("retention ratio", formula="1 - dividends paid / net income"),
)

Key = frozenset[str]


def key_of(text: str) -> Key:
    """The words that tell a line item from others, in any order."""
    return frozenset(
        stem(word) for word in words(re.sub(r"(?<=\b\w) ?& ?(?=\w\b)|(?<=\w)&(?=\w)", "", text)) if word not in LIGHT
    )


def plain_label(label: str) -> str:
    """A label as the patterns see it."""
    return " ".join(words(re.sub(r"\([^()]*\)", " ", label).replace("&", " and "))) or " ".join(words(label))


@cache
def _by_key() -> dict[Key, Measure]:
    """People also type "n" for the "&" of initials, as in "SGnA". With only two initials that may be a word."""
    names = [(name, measure) for measure in reversed(MEASURES) for name in measure.names.split(",")]
    typed = [(re.sub(r"(?<=\w\w)&", "n", name), measure) for name, measure in names]
    return {key_of(name): measure for name, measure in typed + names}


def measure_named(key: Key) -> Measure | None:
    """ "Net sales" is sales, but "net income" is not income, and "sales expense" is not sales."""
    known = _by_key()
    if found := known.get(key) or known.get(key - {"net"}):
        return found
    found = known.get(key - SOFT)
    return found if found and (found.is_cost or not key & {stem("expense"), "cost", "spend", "charg"}) else None


def has_measure(key: Key) -> bool:
    """Whether some of these words name a measure."""
    return any(name <= key for name in _by_key())


def row_rank(measure: Measure, label: str) -> int | None:
    """Which of a measure's patterns a plain label fits first."""
    return next((rank for rank, pattern in enumerate(measure.rows) if re.fullmatch(pattern, label)), None)
