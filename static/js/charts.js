// Draws every .chart from the Plotly figure in its data-figure, in the page's own colours.

function colour(name, scheme) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(${name})`;
  probe.style.colorScheme = scheme;
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

function template(scheme = "") {
  const [text, line, surface] = ["--text", "--line", "--surface"].map((name) => colour(name, scheme));
  const title = { standoff: 10, font: { size: 13 } };
  const axis = { gridcolor: line, zerolinecolor: line, linecolor: line, automargin: true, ticklabelstandoff: 5, title };
  return {
    data: { bar: [{ error_x: { color: text, thickness: 1.2 }, error_y: { color: text, thickness: 1.2 } }] },
    layout: {
      font: { family: getComputedStyle(document.body).fontFamily, size: 13, color: text },
      paper_bgcolor: surface,
      plot_bgcolor: surface,
      margin: { l: 10, r: 10, t: 10, b: 10 },
      legend: { orientation: "h", y: 1.02, yanchor: "bottom", x: 0 },
      barcornerradius: 2,
      xaxis: axis,
      yaxis: axis,
      ternary: { bgcolor: surface, aaxis: axis, baxis: axis, caxis: axis },
    },
  };
}

function download(chart, format) {
  const size = { width: chart.clientWidth, height: chart.clientHeight, scale: format === "png" ? 3 : 1 };
  // A download is for paper, which is white whatever the screen is.
  const figure = { data: chart.data, layout: { ...chart.layout, template: template("light") } };
  Plotly.downloadImage(figure, { format, filename: chart.id, ...size });
}

async function draw(chart) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  const first = !chart.data;
  chart.drawn = chart.dataset.figure;
  const config = { responsive: true, displayModeBar: false, showSendToCloud: false };
  await Plotly.react(chart, data, { height: 320, uirevision: 1, ...layout, template: template() }, config);
  if (!first) return;
  chart.on("plotly_click", ({ points: [point] }) => {
    const target = point.customdata?.url;
    if (target) location.assign(target);
  });
}

function drawChanged() {
  for (const chart of document.querySelectorAll(".chart")) if (chart.drawn !== chart.dataset.figure) draw(chart);
}

drawChanged();
document.addEventListener("live:updated", drawChanged);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => document.querySelectorAll(".chart").forEach(draw));
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-chart-format]");
  if (button) download(button.closest("figure").querySelector(".chart"), button.dataset.chartFormat);
});
