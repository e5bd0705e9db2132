// Keeps the zoom and the theme in the page's address, so that they outlast a reload and can be sent.

/** Takes the theme from the address, and gives its zoom. @returns {Span | null} */
function readAddress() {
  const values = new URLSearchParams(location.hash.slice(1));
  const theme = values.get("theme");
  if (theme === "light" || theme === "dark") document.documentElement.dataset.theme = theme;
  const [min, max] = ["from", "to"].map((name) => parseFloat(values.get(name) ?? ""));
  return min < max && Number.isFinite(max - min) ? { min, max } : null;
}

function writeAddress() {
  const { theme } = document.documentElement.dataset;
  const { zoom } = state;
  const values = new URLSearchParams({ ...(zoom && { from: zoom.min.toFixed(4), to: zoom.max.toFixed(4) }), ...(theme && { theme }) });
  const hash = values.size ? `#${values}` : "";
  if (hash !== location.hash) history.replaceState(null, "", location.href.split("#")[0] + hash);
}
