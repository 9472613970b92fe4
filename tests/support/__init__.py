from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
ORDERS = {"orders.csv": "order,region,amount\nO-1,north,5\nO-2,south,7\nO-3,north,9\nO-4,south,20\n"}


def names(answer):
    return sorted(item.name for item in answer.items)
