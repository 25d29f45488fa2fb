"""Environment variable names and helpers shared by `leaklab app` and the dashboard it starts."""

import ipaddress

CLASSROOM = "LEAKLAB_CLASSROOM"
SCHEDULER = "LEAKLAB_SCHEDULER"
OPEN_TO_ALL = (
    "this dashboard is served beyond your own machine. Anyone who can reach it can see and delete "
    "your tables and studies. Use 'leaklab app --classroom' to share it safely."
)


def is_loopback(address: str | None) -> bool:
    try:
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False
