"""Asks the stock room whether just these boxes are reserved. Usage: check_reservation.py PART BOXES"""

import json
import os
import sys
from urllib.request import urlopen


def main() -> None:
    with urlopen(os.environ["STOCK_URL"] + "/reservations") as answer:
        reservations = json.load(answer)
    if reservations != [{"part": sys.argv[1], "boxes": int(sys.argv[2])}]:
        sys.exit(f"The reservations are {reservations}.")


if __name__ == "__main__":
    main()
