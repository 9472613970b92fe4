import pytest

from tallyhop import Collection

SHOP = {
    "customers.csv": "customer_id,name,city,zip\nC1,Avon,Hull,01234\nC2,Brig,York,20500\n"
    "C3,Cole,hull,SW1 2AB\nC4,Dale,,30100\n",
    "orders.csv": (
        "order_id,customer_id,Placed,Price (EUR),weight,status,notes\n"
        "O-1,C1,2024-01-05,0.10,5 kg,open,\n"
        "O-2,C1,2024-01-20,0.20,900 g,closed,\n"
        "O-3,C2,2024-02-11,10.05,2 kg,Open,\n"
        "O-4,C3,2024-03-30,Varies,,closed,\n"
        "O-5,,2024-03-31,7.01,1 kg,open,\n"
    ),
    "lines.csv": "order_id,item,quantity\nO-1,bolt,2\nO-1,nut,3\nO-3,bolt,10\n",
    "returns.csv": "order_id,reason\n",
}


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("shop"), vectors=False) as collection:
        collection.upload({name: text.encode() for name, text in SHOP.items()})
        yield collection


@pytest.fixture
def shop_files():
    return SHOP
