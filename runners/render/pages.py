"""Renders web pages, drawings and large images with Chromium."""

from __future__ import annotations

import base64
import html
import math
from dataclasses import dataclass
from pathlib import Path

from browser import Browser, NoAnswer, address_of, browser_for
from result import LARGEST_PNG, Broken, Picture, Result

# A longer picture would be scaled down by a model's provider until its text could not be read.
SCREENS_IN_A_PICTURE = 2
MOST_PICTURES = 5
IMAGE_SIDE = 1600


@dataclass
class Screen:
    name: str
    width: int
    height: int
    is_phone: bool


SCREENS = [Screen("desktop", 1280, 800, is_phone=False), Screen("phone", 390, 844, is_phone=True)]

# Some pages draw a part only once it has been scrolled to, and some fade it in.
SCROLL_THROUGH = """(async () => {
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  for (let screen = 0; screen < 12 && screen * innerHeight < document.documentElement.scrollHeight; screen++) {
    scrollTo({ top: screen * innerHeight, behavior: "instant" });
    await pause(120);
  }
  scrollTo({ top: 0, behavior: "instant" });
  await pause(1000);
})()"""

# Gives the picture's size once it is scaled to fit, or nothing if it cannot be drawn.
FIT_IMAGE = f"""(async () => {{
  const image = document.images[0];
  try {{ await image.decode(); }} catch {{ return null; }}
  const scale = {IMAGE_SIDE} / Math.max(image.width, image.height);
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  Object.assign(image, {{ width, height }});
  return {{ width, height }};
}})()"""

TEXT_OF_DRAWING = """(async () => {
  const drawing = new DOMParser().parseFromString(await (await fetch(document.images[0].src)).text(), "image/svg+xml");
  return [...drawing.querySelectorAll("title, desc, text")].map((node) => node.textContent.trim()).join("\\n");
})()"""


def show_on(browser: Browser, screen: Screen) -> None:
    size = {"width": screen.width, "height": screen.height}
    browser.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=screen.is_phone, **size)


def capture(browser: Browser, path: Path, **clip: float) -> str:
    for image_format in ["png", "jpeg"]:
        shot = browser.call("Page.captureScreenshot", format=image_format, captureBeyondViewport=True, clip=clip)
        if path.write_bytes(base64.b64decode(shot["data"])) <= LARGEST_PNG:
            break
    return path.name


def add_pictures(browser: Browser, screen: Screen, out: Path, result: Result) -> None:
    content = browser.call("Page.getLayoutMetrics")["cssContentSize"]
    width = min(content["width"], 10 * screen.width)
    if width > screen.width + 1:
        result.notes.append(
            f"On a {screen.name} that is {screen.width} pixels wide, the page is {content['width']:.0f} wide. "
            "Its pictures are scaled down to fit."
        )
    scale = screen.width / width
    step = SCREENS_IN_A_PICTURE * screen.height / scale
    needed = max(1, math.ceil(content["height"] / step))
    for index in range(min(needed, MOST_PICTURES)):
        top = index * step
        height = max(min(step, content["height"] - top), 2 / scale)
        path = capture(browser, out / f"{screen.name}-{index}", x=0, y=top, width=width, height=height, scale=scale)
        result.pictures.append(Picture(path, screen.name if needed == 1 else f"{screen.name} {index + 1}"))
    if needed > MOST_PICTURES:
        result.notes.append(f"On a {screen.name} the page goes on below its {MOST_PICTURES} pictures.")


def render_page(file: Path, root: Path, out: Path) -> Result:
    result = Result()
    with browser_for(file, root, out / "profile") as browser:
        for screen in SCREENS:
            show_on(browser, screen)
            try:
                browser.open(address_of(file, root))
                browser.evaluate(SCROLL_THROUGH)
            except NoAnswer:
                raise Broken("never finishes loading in a browser") from None
            result.text = result.text or str(browser.evaluate("document.body?.innerText ?? ''"))
            add_pictures(browser, screen, out, result)
        if browser.absent:
            result.notes.append(f"It asks for files that are not there: {', '.join(sorted(browser.absent))}.")
        if browser.from_network:
            result.notes.append(
                f"It loads parts from {', '.join(sorted(browser.from_network))}. It was rendered with no network, "
                "so the pictures lack those, and may look worse than the page does."
            )
    return result


def render_image(file: Path, root: Path, out: Path) -> Result:
    frame = root / ".frame.html"
    frame.write_text(
        f'<body style="margin: 0"><img style="display: block" src="{html.escape(address_of(file, root))}">'
    )
    with browser_for(file, root, out / "profile") as browser:
        show_on(browser, SCREENS[0])
        browser.open(address_of(frame, root))
        size = browser.evaluate(FIT_IMAGE)
        if not size:
            raise Broken("cannot be drawn by a browser")
        result = Result([Picture(capture(browser, out / "image", x=0, y=0, scale=1, **size), "picture")])
        if file.suffix.lower() == ".svg":
            result.text = str(browser.evaluate(TEXT_OF_DRAWING))
    return result
