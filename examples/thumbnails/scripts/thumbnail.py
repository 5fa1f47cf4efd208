"""Makes a thumbnail for the shop. Usage: thumbnail.py PHOTO THUMBNAIL.png"""

import sys

from PIL import Image, ImageOps

SIZE = (96, 96)
CREAM = "#F4F1EA"


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with Image.open(sys.argv[1]) as photo:
        ImageOps.pad(photo.convert("RGB"), SIZE, color=CREAM).save(sys.argv[2], "PNG")


if __name__ == "__main__":
    main()
