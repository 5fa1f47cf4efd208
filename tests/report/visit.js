// Uses the report in the page's frame as a reader would, and writes down what it saw.

const frame = document.querySelector("iframe");

function inkedPixels(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  // Axes and rules are grey, so coloured pixels are data.
  return data.filter((red, at) => at % 4 === 0 && data[at + 3] === 255 && Math.abs(red - data[at + 2]) > 60).length;
}

frame.onload = async () => {
  const page = frame.contentDocument;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const seen = {};
  try {
    await new Promise((resolve) => setTimeout(resolve, 200));
    seen.title = page.title;
    seen.opening = page.querySelector("h1 + p").textContent;
    seen.paper = frame.contentWindow.getComputedStyle(page.body).backgroundColor;
    seen.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
    seen.charts = all("canvas").filter((canvas) => inkedPixels(canvas) > 50).length;
    seen.elements = all("*").length;

    if (!page.getElementById("explore").hidden) {
      // The page draws its charts again when a control changes, and this notes the lines that it asks for.
      seen.lines = [];
      frame.contentWindow.uPlot = new Proxy(frame.contentWindow.uPlot, {
        construct(Plot, [options, [xs, ...lines], figure]) {
          seen.lines.push(lines);
          return new Plot(options, [xs, ...lines], figure);
        },
      });
      const size = page.getElementById("size");
      size.selectedIndex = 0;
      size.dispatchEvent(new Event("change", { bubbles: true }));
      seen.firstChart = page.querySelector("figure h2").textContent;
      seen.explainsHollow = page.getElementById("hollow")?.offsetHeight > 0;
      page.querySelector("#heat .more")?.click();
      seen.heatRows = all("#heat tbody th").length;

      page.querySelector("#heat td button").click();
      seen.fromHeatMap = page.querySelector("dialog[open]").innerText;
      seen.images = all("img").length;
      page.querySelector("dialog form button").click();
    }
    page.querySelector("#rates td button").click();
    seen.trialsFromTable = all("dialog[open] details").length;
    seen.fromTable = all("dialog[open] summary").map((summary) => summary.textContent[0]).join("");
  } catch (error) {
    seen.error = String(error);
  }
  document.body.textContent = `seen:${JSON.stringify(seen)}:seen`;
};
