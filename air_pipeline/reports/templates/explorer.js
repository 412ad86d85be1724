// The map, the slider and the station's chart. Every number and category was worked out in Python.
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#forecast").textContent);
const discs = [...document.querySelectorAll("#map .station")];
const [slider, picker, view, scaleLabel] = ["#time", "#picker", "#map .view", "#map [data-km]"].map($);
const ZOOMS = [1, 2, 5, 10, 20, 50];
let zoom = 0;

const chosen = () => data.stations[picker.value];
const categoryOf = (station) => data.categories[station.levels[slider.value]];
const placeOf = (disc) => ["cx", "cy"].map((c) => parseFloat(disc.firstChild.getAttribute(c)));

function paintMap() {
  $("#time-shown").textContent = slider.ariaValueText = data.times[slider.value];
  data.stations.forEach((station, position) => {
    const [circle, number] = discs[position].children;
    const { colour, ink } = categoryOf(station);
    circle.setAttribute("fill", colour);
    if (number) {
      number.setAttribute("fill", ink);
      number.textContent = station.median[slider.value];
    } else {
      const size = data.radius * (1 + zoom / 3) * (1 + station.levels[slider.value] / 4);
      circle.setAttribute("r", size);
    }
  });
}

function moveMap() {
  const factor = ZOOMS[zoom];
  const place = placeOf(discs[picker.value]);
  const [x, y] = place.map((at) => Math.min(0, Math.max(100 - 100 * factor, 50 - at * factor)));
  for (const [name, value] of Object.entries({ x, y, width: 100 * factor, height: 100 * factor })) {
    view.setAttribute(name, `${value}%`);
  }
  scaleLabel.textContent = `${+(scaleLabel.dataset.km / factor).toPrecision(3)} km`;
  $("#zoom-in").disabled = zoom === ZOOMS.length - 1;
  $("#zoom-out").disabled = zoom === 0;
  const [left, top] = [x + place[0] * factor, y + place[1] * factor];
  Object.assign($("#pin").style, { left: `${left}%`, top: `${top}%` });
}

// A path through [hour, concentration] points, which breaks where one is missing.
function trace(points, top) {
  const [first, last] = data.hours;
  return points.map(([hour, value], i) => {
    if (value === null) return "";
    const at = `${(data.side * (hour - first)) / (last - first)} ${data.side * (1 - value / top)}`;
    return (points[i - 1]?.[1] ?? null) === null ? `M${at}h0` : `L${at}`;
  }).join("");
}

function drawStation() {
  const station = chosen(), step = +slider.value, top = data.tops[station.frame];
  const frame = document.querySelectorAll("#station template")[station.frame].content.cloneNode(true);
  const ahead = (values) => values.map((value, i) => [(i + 0.5) * data.step_h, value]);
  const point = ahead(station.median)[step];
  const lines = {
    observed: station.observed.map((value, i) => [data.hours[0] + i + 0.5, value]),
    band: [...ahead(station.low), ...ahead(station.high).reverse()],
    median: ahead(station.median),
    cursor: [[point[0], 0], [point[0], top]],
    point: [point],
  };
  for (const [name, points] of Object.entries(lines)) {
    frame.querySelector(`.${name}`).setAttribute("d", trace(points, top));
  }
  $("#chart").replaceChildren(frame);

  const { name, colour, ink } = categoryOf(station);
  const range = station.low.length ? ` (likely ${station.low[step]}–${station.high[step]})` : "";
  Object.assign($("#readout b").style, { background: colour, color: ink });
  $("#readout b").textContent = point[1];
  $("#readout span").textContent = name;
  $("#readout small").textContent = `${data.times[step]}: about ${point[1]} µg/m³${range}`;
  $("#readout .warning").textContent = station.silence;
}

// The station's row of the table of days, which may be folded away.
function copyDays() {
  const row = $(`#days a[href="#station-${picker.value}"]`)?.closest("tr");
  const days = [...(row?.cells ?? [])].slice(1).map((cell) => {
    const [day, title] = ["div", "h4"].map((tag) => document.createElement(tag));
    title.textContent = $("#days thead tr").cells[cell.cellIndex].textContent;
    day.append(title, cell.firstChild.cloneNode(true));
    return day;
  });
  $("#station-days").replaceChildren(...days);
}

function choose(position) {
  picker.value = position;
  copyDays();
  moveMap();
  drawStation();
}

slider.addEventListener("input", () => {
  paintMap();
  drawStation();
});
picker.addEventListener("change", () => choose(picker.value));
$("#search")?.addEventListener("input", ({ target }) => {
  const options = [...picker.options];
  const found = options.filter(({ text }) => text.toLowerCase().includes(target.value.toLowerCase()));
  const kept = new Set(found.length ? found : options);
  for (const option of options) option.hidden = !kept.has(option);
  if (target.value && found.length) choose(found[0].value);
});
for (const [button, change] of [["#zoom-in", 1], ["#zoom-out", -1]]) {
  $(button).addEventListener("click", () => {
    zoom += change;
    paintMap();
    moveMap();
  });
}

// A finger need not hit a small dot: the nearest station answers.
function nearest(event) {
  const box = $("#map .plot").getBoundingClientRect();
  const [x, y, size] = ["x", "y", "width"].map((name) => parseFloat(view.getAttribute(name)) / 100);
  const distances = discs.map(placeOf).map(([across, down]) => Math.hypot(
    box.left + box.width * (x + (size * across) / 100) - event.clientX,
    box.top + box.height * (y + (size * down) / 100) - event.clientY,
  ));
  return distances.indexOf(Math.min(...distances));
}
$("#map .plot").addEventListener("click", (event) => choose(nearest(event)));
$("#map .plot").addEventListener("mousemove", (event) => {
  const station = data.stations[nearest(event)];
  const value = station.median[slider.value];
  event.currentTarget.title = `${station.name}: ${value} µg/m³, ${categoryOf(station).name}`;
});
$("#days")?.addEventListener("click", (event) => {
  const link = event.target.closest("tbody a");
  if (!link) return;
  event.preventDefault();
  choose(link.hash.split("-")[1]);
  $("#station").scrollIntoView({ behavior: "smooth", block: "center" });
});

data.stations.forEach((station, i) => discs[i].classList.toggle("silent", station.silence !== ""));
$("#map .plot").append($("#pin"));
paintMap();
choose(picker.value);
