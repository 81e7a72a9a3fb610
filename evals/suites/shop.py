"""The tools of the agent suite: a small shop, whose facts no model can guess. A docstring is a tool's description."""

from dataclasses import dataclass, field
from typing import TypeVar

Value = TypeVar("Value")

CUSTOMERS = {"Mara": "C41", "Tomas": "C77", "Ines": "C58"}
LAST_ORDERS = {"C41": "R902", "C77": "R315", "C58": "R648"}
PARCELS = {"R902": "P27", "R315": "P83", "R648": "P64"}
PLACES = {"P27": "Ghent", "P83": "Tartu", "P64": "Porto"}
TEMPERATURES = {"Ghent": 13, "Tartu": 6, "Porto": 22}
SKUS = {"kettle": "K19", "lamp": "L52", "stool": "S36"}
PRICES = {"K19": 37, "L52": 64, "S36": 29}
STOCK = {"K19": 148, "L52": 23, "S36": 71}


@dataclass
class Shop:
    changes: list[tuple[object, ...]] = field(default_factory=list)

    def find_customer(self, name: str) -> dict[str, str]:
        """Get a customer's id."""
        return {"customer_id": _look_up(CUSTOMERS, name, "customer")}

    def last_order(self, customer_id: str) -> dict[str, str]:
        """Get the id of a customer's last order."""
        return {"order_id": _look_up(LAST_ORDERS, customer_id, "customer_id")}

    def parcel_of(self, order_id: str) -> dict[str, str]:
        """Get the id of an order's parcel."""
        return {"parcel_id": _look_up(PARCELS, order_id, "order_id")}

    def locate_parcel(self, parcel_id: str) -> dict[str, str]:
        """Get the city that a parcel is in."""
        return {"city": _look_up(PLACES, parcel_id, "parcel_id")}

    def temperature(self, city: str) -> dict[str, int]:
        """Get a city's temperature."""
        return {"celsius": _look_up(TEMPERATURES, city, "city")}

    def find_sku(self, product: str) -> dict[str, str]:
        """Get a product's SKU."""
        return {"sku": _look_up(SKUS, product, "product")}

    def price(self, sku: str) -> dict[str, int]:
        """Get the price of a SKU."""
        return {"euros": _look_up(PRICES, sku, "sku")}

    def stock(self, sku: str) -> dict[str, int]:
        """Get the units in stock of a SKU."""
        return {"units": _look_up(STOCK, sku, "sku")}

    def cancel_order(self, order_id: str) -> dict[str, str]:
        """Cancel an order."""
        _look_up(PARCELS, order_id, "order_id")
        self.changes.append(("cancel", order_id))
        return {"status": "cancelled"}

    def reserve(self, sku: str, units: int) -> dict[str, str]:
        """Reserve units of a SKU."""
        _look_up(STOCK, sku, "sku")
        self.changes.append(("reserve", sku, units))
        return {"status": "reserved"}

    def redirect_parcel(self, parcel_id: str, city: str) -> dict[str, str]:
        """Send a parcel to another city."""
        _look_up(PLACES, parcel_id, "parcel_id")
        self.changes.append(("redirect", parcel_id, city))
        return {"status": "redirected"}


def _look_up(table: dict[str, Value], key: object, kind: str) -> Value:
    for known, value in table.items():
        if known.casefold() == str(key).casefold():
            return value
    raise ValueError(f"unknown {kind} {key!r}")
