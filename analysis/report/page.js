'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const colours = ['#1f6fb5', '#d1542a', '#9aa5b1', '#2e8b57', '#8456b0', '#b8860b'];
const filters = ['family', 'type'];
Chart.defaults.animation = false;
Chart.defaults.color = '#394555';
Chart.defaults.maintainAspectRatio = false;

function add(parent, tag, text, className) {
  const element = parent.appendChild(document.createElement(tag));
  if (text !== undefined) element.textContent = text === null ? '-' : text;
  if (className) element.className = className;
  return element;
}

function shortNumber(value) {
  return Math.abs(value) >= 1e5 ? value.toExponential(0).replace('+', '') : String(+value.toPrecision(4));
}

// A logarithmic axis gets the first of these steps that gives it enough ticks.
function logTicks(scale, enough) {
  let ticks = [];
  for (const steps of [[1], [1, 3], [1, 2, 5]]) {
    if (ticks.length >= enough) break;
    ticks = [];
    for (let power = Math.floor(Math.log10(scale.min)); 10 ** power <= scale.max; ++power)
      ticks.push(...steps.map(step => step * 10 ** power).filter(value => value >= scale.min && value <= scale.max));
  }
  return ticks;
}

function scaleOf(axis, values, small) {
  // A parameter's values lie unevenly, so Chart.js cannot tell when they would run together.
  const turn = small && axis.ticks.length ? 60 : 0;
  const scale = {
    type: axis.log ? 'logarithmic' : 'linear',
    title: {display: true, text: axis.label.split('\n'), padding: 1},
    ticks: {callback: value => axis.names[axis.ticks.indexOf(value)] ?? shortNumber(value), autoSkip: !axis.names.length,
            minRotation: turn, maxRotation: turn, autoSkipPadding: 4,
            maxTicksLimit: axis.ticks.length || (small ? 5 : 11)},
    grid: {color: '#e7ebf0'},
  };
  if (axis.log || axis.ticks.length) {
    const least = values.reduce((a, b) => Math.min(a, b)), most = values.reduce((a, b) => Math.max(a, b));
    const margin = Math.min((most - least) / 8 || 1, axis.names.length ? 0.5 : Infinity);
    [scale.min, scale.max] = axis.log ? [least / 1.3, most * 1.3] : [least - margin, most + margin];
    scale.afterBuildTicks = built => {
      built.ticks = (axis.ticks.length ? axis.ticks : logTicks(built, small ? 3 : 4)).map(value => ({value}));
    };
  }
  return scale;
}

function datasetOf(series, index, small) {
  const points = series.points.map(([x, y]) => ({x, y}));
  const colour = colours[index % colours.length];
  const faint = (index > 1 && series.kind === 'points') || (small && points.length > 40);
  const set = {label: series.name, data: points, borderColor: colour, backgroundColor: colour + (faint ? '88' : 'ff'), order: index};
  if (series.kind === 'points') return {...set, pointRadius: faint ? 2.2 : 3.5, borderWidth: 0};
  if (series.kind === 'line') return {...set, showLine: true, pointRadius: 0, borderWidth: 2};
  const gapped = points.flatMap((point, i) => i % 2 ? [point, {x: point.x, y: NaN}] : [point]);
  const rows = new Set(points.map(point => point.y)).size;
  return {...set, data: gapped, showLine: true, pointRadius: 0, borderWidth: Math.max(1, Math.min(24, 140 / rows))};
}

// A legend's box would otherwise have the line's width as its border.
function generateLabels(chart) {
  return Chart.defaults.plugins.legend.labels.generateLabels(chart).map(label => ({...label, lineWidth: 0}));
}

function draw(box) {
  const {plot, small} = box.content;
  const values = side => plot.series.flatMap(series => series.points.map(point => point[side]));
  if (!values(0).length) return;
  new Chart(add(box, 'canvas'), {
    type: 'scatter',
    data: {datasets: plot.series.map((series, i) => datasetOf(series, i, small)).filter(set => set.data.length)},
    options: {
      plugins: {legend: {display: plot.series.some(series => series.name), labels: {boxWidth: 14, generateLabels}}},
      scales: {x: scaleOf(plot.x, values(0), small), y: scaleOf(plot.y, values(1), small)},
    },
  });
}

// There may be thousands of plots, so each is drawn as it comes near the window.
const watcher = new IntersectionObserver(entries => {
  for (const entry of entries.filter(each => each.isIntersecting)) {
    watcher.unobserve(entry.target);
    draw(entry.target);
  }
}, {rootMargin: '800px'});

function addCell(row, tag, cell) {
  if (typeof cell !== 'object' || cell === null) return add(row, tag, cell);
  const element = add(row, tag, undefined, [cell.tone, cell.prose && 'prose'].filter(Boolean).join(' '));
  add(element, 'span', cell.text);
  for (const line of cell.lines ?? []) add(element, 'small', line);
  if (cell.bar !== undefined) add(add(element, 'div', undefined, 'bar'), 'div').style.width = 100 * cell.bar + '%';
  return element;
}

function addTable(parent, [heads, ...rows], className) {
  const table = add(parent, 'table', undefined, className);
  const head = add(table, 'tr');
  heads.forEach(cell => addCell(head, 'th', cell));
  return rows.map(row => {
    const line = add(table, 'tr');
    return row.map(cell => addCell(line, 'td', cell));
  });
}

function addHeatMap(parent, heat) {
  const rows = heat.values.map((line, i) => [heat.rows[i], ...line.map(r => r === null ? '' : (Math.round(100 * r) / 100 + 0).toFixed(2))]);
  addTable(parent, [['', ...heat.columns], ...rows], 'heat').forEach((cells, i) => heat.values[i].forEach((r, j) => {
    cells[j + 1].style.background = r === null ? '#f3f5f8' : `rgba(${r < 0 ? '31,111,181' : '209,84,42'},${Math.abs(r) * 0.75})`;
  }));
}

function addFigure(parent, figure) {
  const small = figure.plots.length > 1 || ['metrics', 'sizes'].includes(figure.id);
  const element = add(parent, 'figure', undefined, small ? 'wide' : figure.id);
  add(element, 'h3', figure.title);
  add(element, 'p', figure.caption);
  if (figure.heat) addHeatMap(element, figure.heat);
  const plots = add(element, 'div', undefined, small ? 'plots many' : 'plots');
  plots.style.gridTemplateColumns = small ? `repeat(auto-fill, minmax(${figure.id === 'energy' ? 320 : 205}px, 1fr))` : '1fr';
  figure.plots.forEach(plot => {
    const box = add(plots, 'div', undefined, 'plot');
    box.content = {plot, small};
    watcher.observe(box);
  });
}

const sections = [];  // Each with the families and types that it is about.
const main = document.querySelector('main');

function addHeadline({text, tone, remark, tiles}) {
  const element = add(main, 'section', undefined, 'headline ' + tone);
  add(element, 'h2', text);
  add(element, 'p', remark);
  const row = add(element, 'div', undefined, 'tiles');
  for (const {value, label} of tiles) {
    const tile = add(row, 'div');
    add(tile, 'strong', value);
    add(tile, 'span', label);
  }
}

function addFailure(parent, group) {
  const element = add(parent, 'section', undefined, 'failure');
  add(element, 'h3', group.title);
  add(element, 'p', 'such as ' + group.example);
  add(element, 'pre', group.message);
  const list = add(element, 'dl');
  for (const [label, command] of group.commands) {
    add(list, 'dt', label);
    add(list, 'dd', command);
  }
  sections.push({element, kinds: group.kinds});
}

function addSection(section) {
  const element = add(main, 'section');
  add(element, 'h2', section.title);
  if (section.text) add(element, 'p', section.text);
  if (section.pre) add(element, 'pre', section.pre);
  for (const group of section.failures ?? []) addFailure(element, group);
  for (const [name, chips] of Object.entries(section.chips ?? {})) {
    add(element, 'h3', name);
    const row = add(element, 'div', undefined, 'chips');
    chips.forEach(text => add(row, 'span', text));
  }
  if (section.table) addTable(add(element, 'div', undefined, 'scroll tall'), section.table);
  if (section.figure) addFigure(element, section.figure);
}

function addView(parent, group) {
  const element = add(parent, 'section', undefined, 'view');
  add(element, 'h2', group.title);
  const shown = group.winners.table.length - 1;
  add(element, 'h3', shown < group.problems ? `Winners of the ${shown} longest of ${group.problems} problems` : 'Winners');
  if (group.winners.common) add(element, 'p', 'All have ' + group.winners.common);
  addTable(add(element, 'div', undefined, 'scroll'), group.winners.table);
  const figures = add(element, 'div', undefined, 'figures');
  group.figures.forEach(figure => addFigure(figures, figure));
  sections.push({element, kinds: [group]});
}

addHeadline(data.headline);
data.sections.forEach(addSection);
if (data.views?.length) {
  const parent = add(main, data.views_folded ? 'details' : 'div');
  if (data.views_folded) add(parent, 'summary', 'Times of the trials that passed');
  data.views.forEach(group => addView(parent, group));
}
data.closing?.forEach(addSection);

function applyFilters() {
  const matches = kind => filters.every(name => ['', kind[name]].includes(document.getElementById(name).value));
  for (const {element, kinds} of sections) element.hidden = !kinds.some(matches);
}

for (const name of filters) {
  const select = document.getElementById(name);
  const values = new Set(sections.flatMap(section => section.kinds.map(kind => kind[name])).filter(Boolean));
  select.append(new Option('all', ''), ...[...values].sort().map(value => new Option(value, value)));
  select.addEventListener('change', applyFilters);
  select.parentElement.hidden = values.size < 2;
}
document.title = document.getElementById('title').textContent = 'ksweep: ' + data.title;
