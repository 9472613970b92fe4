"""How units and currencies are written, and conversion to base units through pint."""

from dataclasses import dataclass
from functools import cache
from typing import Any

# Each line: pint's name, then its spellings. Only these count as units, since pint alone reads "a", "in" and
# "are" as units too. A spelling with a capital letter must be written exactly so.
_PHYSICAL = """
millisecond ms millisecond milliseconds
second s sec secs second seconds
minute min mins minute minutes
hour h hr hrs hour hours
day day days
week wk wks week weeks
month mo month months
year yr yrs year years
milligram mg milligram milligrams
gram g gram grams gramme grammes
kilogram kg kgs kilo kilos kilogram kilograms
tonne t tonne tonnes
pound lb lbs pound pounds
ounce oz ounce ounces
millimeter mm millimetre millimetres millimeter millimeters
centimeter cm centimetre centimetres centimeter centimeters
meter m metre metres meter meters
kilometer km kilometre kilometres kilometer kilometers
inch inch inches
foot ft foot feet
yard yd yard yards
mile mi mile miles
milliliter ml millilitre millilitres milliliter milliliters
liter l litre litres liter liters
gallon gal gallon gallons
m**3 m3 m³ cubic_metres cubic_meters cubic_metre cubic_meter
m**2 m2 m² sqm sq_m square_metres square_meters square_metre square_meter
km**2 km2 km² sq_km square_kilometres square_kilometers square_km
ft**2 sqft sq_ft square_feet square_foot
mile**2 sq_mi square_miles square_mile
hectare ha hectare hectares
acre acre acres
km/h km/h kph kmh
mph mph
m/s m/s
knot knot knots
watt W watt watts
kilowatt kw kilowatt kilowatts
megawatt MW megawatt megawatts
gigawatt GW gigawatt gigawatts
horsepower hp horsepower
kWh kwh
MWh mwh
GWh gwh
volt V volt volts
kilovolt kv
ampere amp amps ampere amperes
bar bar
psi psi
kilopascal kpa
megapascal MPa
hertz hz
kilohertz khz
megahertz mhz
gigahertz ghz
degC °c ºc celsius degrees_celsius degrees_c
degF °f ºf fahrenheit degrees_fahrenheit degrees_f
kilobyte kb kilobyte kilobytes
megabyte mb megabyte megabytes
gigabyte gb gigabyte gigabytes
terabyte tb terabyte terabytes
"""
# These convert to nothing else: a rate between currencies is not ours to choose, and a ton has three sizes.
_OWN = """
% % percent per_cent pct
ton ton tons
rpm rpm
USD $ us$ usd dollar dollars us_dollars
EUR € eur euro euros
GBP £ gbp pounds_sterling
JPY ¥ jpy yen
INR ₹ inr rupees
CHF chf francs
SEK sek kronor
NOK nok
DKK dkk
CNY cny rmb yuan
CAD CAD c$
AUD aud a$
PLN pln
"""
TIME, MASS, LENGTH, DATE, VERSION = "[time]", "[mass]", "[length]", "date", "version"


def _spellings(table: str) -> dict[str, str]:
    lines = [line.split() for line in table.strip().split("\n")]
    return {spelling.replace("_", " "): name for name, *spellings in lines for spelling in spellings}


_OWN_UNITS = _spellings(_OWN)
SPELLINGS = _spellings(_PHYSICAL) | _OWN_UNITS
CURRENCIES = frozenset(name for name in _OWN_UNITS.values() if name.isupper())
_PINT_NAMES = frozenset(SPELLINGS.values()) - frozenset(_OWN_UNITS.values())


@dataclass(frozen=True, slots=True)
class _Scale:
    dimension: str
    factor: float = 1
    offset: float = 0


def unit_named(spelling: str) -> str | None:
    spelling = " ".join(spelling.split())
    return SPELLINGS.get(spelling) or SPELLINGS.get(spelling.lower())


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def _scale(unit: str) -> _Scale:
    if unit not in _PINT_NAMES:
        return _Scale(unit)
    zero, one = (_registry().Quantity(n, unit).to_base_units() for n in (0.0, 1.0))
    dimension = "[data]" if unit.endswith("byte") else str(one.dimensionality).replace(" ", "")
    return _Scale(dimension, one.magnitude - zero.magnitude, zero.magnitude)


def tidy(number: float) -> float:
    """Drop the noise of binary arithmetic, so that 18 months equals a year and a half."""
    return float(f"{number:.12g}") + 0.0 if abs(number) < 1e11 else number


def dimension_of(unit: str) -> str:
    return _scale(unit).dimension


def to_base(number: float, unit: str) -> float:
    scale = _scale(unit)
    return tidy(number * scale.factor + scale.offset)


def from_base(number: float, unit: str) -> float:
    scale = _scale(unit)
    return tidy((number - scale.offset) / scale.factor)


def unit_label(unit: str, amount: float = 2) -> str:
    """A unit as it is printed after a number."""
    if not unit.isalpha() or not unit.islower() or unit in ("mph", "psi", "bar", "rpm", "hertz", "horsepower"):
        return unit.replace("**2", "²").replace("**3", "³").replace("deg", "°")
    return unit if amount == 1 else {"foot": "feet", "inch": "inches"}.get(unit, unit + "s")


def unit_called(name: str) -> str | None:
    """By one of its spellings, or by the name that results give it."""
    return name if name in SPELLINGS.values() else unit_named(name)
