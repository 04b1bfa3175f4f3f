// An expression that lists what can't be read on the open page: text that is cut, that lies beside
// the window or its pane, or that has less than WCAG's contrast of 4.5:1.
(() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

  /** Of colours that are painted over each other, each with an opacity. */
  function luminance(layers) {
    for (const [colour, opacity] of layers) {
      Object.assign(context, { fillStyle: colour, globalAlpha: opacity });
      context.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...context.getImageData(0, 0, 1, 1).data].map(byte => byte / 255)
      .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  function contrast(element) {
    const styles = [];
    for (let at = element; at; at = at.parentElement) styles.unshift(getComputedStyle(at));
    let opacity = 1;
    const behind = styles.map(style => [style.backgroundColor, opacity *= style.opacity]);
    const ink = styles.at(-1)[element instanceof SVGElement ? "fill" : "color"];
    const pair = [luminance(behind) + 0.05, luminance([...behind, [ink, opacity]]) + 0.05];
    return Math.max(...pair) / Math.min(...pair);
  }

  function isCut(node) {
    const range = new Range();
    range.selectNode(node);
    const { left, right } = range.getBoundingClientRect();
    for (let at = node.parentElement; at; at = at.parentElement) {
      const box = at.getBoundingClientRect();
      if (getComputedStyle(at).overflowX !== "visible" && (left < box.left - 1 || right > box.right + 1)) return true;
    }
    return left < 0 || right > document.documentElement.clientWidth;
  }

  const faults = { texts: 0, cut: [], faint: [] };
  const walker = document.createTreeWalker(document.querySelector("dialog[open]") ?? document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    const element = node.parentElement;
    if (!node.data.trim() || !element.checkVisibility() || element.closest("option, title, :disabled")) continue;
    faults.texts++;
    // A flame graph's box is as wide as its share, whatever its name.
    if (!element.matches(".box") && isCut(node)) faults.cut.push(node.data);
    if (contrast(element) < 4.5) faults.faint.push(`${node.data}: ${contrast(element).toFixed(2)}`);
  }
  return faults;
})()
