'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const colours = ['#1f6fb5', '#d1542a', '#9aa5b1'];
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

function scaleOf(axis, values, labelled, small) {
  // A parameter's values lie unevenly, so Chart.js cannot tell when they would run together.
  const turn = small && axis.ticks.length ? 60 : 0;
  const scale = {
    type: axis.log ? 'logarithmic' : 'linear',
    title: {display: labelled, text: axis.label.split('\n'), padding: 1},
    ticks: {callback: value => axis.names[value] ?? shortNumber(value), autoSkip: !axis.names.length,
            minRotation: turn, maxRotation: turn, autoSkipPadding: 4,
            maxTicksLimit: axis.ticks.length || (small ? 5 : 11)},
    grid: {color: '#e7ebf0'},
  };
  if (axis.log || axis.ticks.length) {
    const least = values.reduce((a, b) => Math.min(a, b)), most = values.reduce((a, b) => Math.max(a, b));
    const margin = (most - least) / 8 || 1;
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
  const faint = index > 1 || (small && points.length > 40);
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
  const {plot, small, first} = box.content;
  const values = side => plot.series.flatMap(series => series.points.map(point => point[side]));
  if (!values(0).length) return;
  new Chart(add(box, 'canvas'), {
    type: 'scatter',
    data: {datasets: plot.series.map((series, i) => datasetOf(series, i, small))},
    options: {
      plugins: {legend: {display: plot.series.some(series => series.name), labels: {boxWidth: 14, generateLabels}}},
      scales: {x: scaleOf(plot.x, values(0), true, small), y: scaleOf(plot.y, values(1), first, small)},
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

function addTable(parent, [heads, ...rows], className) {
  const table = add(parent, 'table', undefined, className);
  const head = add(table, 'tr');
  heads.forEach(text => add(head, 'th', text));
  return rows.map(row => {
    const line = add(table, 'tr');
    return row.map(text => add(line, 'td', text));
  });
}

function addHeatMap(parent, heat) {
  const rows = heat.values.map((line, i) => [heat.rows[i], ...line.map(r => r === null ? '' : (Math.round(100 * r) / 100 + 0).toFixed(2))]);
  addTable(parent, [['', ...heat.columns], ...rows], 'heat').forEach((cells, i) => heat.values[i].forEach((r, j) => {
    cells[j + 1].style.background = r === null ? '#f3f5f8' : `rgba(${r < 0 ? '31,111,181' : '209,84,42'},${Math.abs(r) * 0.75})`;
  }));
}

function addFigure(parent, figure) {
  const small = figure.plots.length > 1;
  const element = add(parent, 'figure', undefined, small ? 'wide' : figure.id);
  add(element, 'h3', figure.title);
  add(element, 'p', figure.caption);
  if (figure.heat) addHeatMap(element, figure.heat);
  const plots = add(element, 'div', undefined, small ? 'plots many' : 'plots');
  plots.style.gridTemplateColumns = figure.columns > 1 ? `minmax(155px, 1.3fr) repeat(${figure.columns - 1}, minmax(120px, 1fr))` : '1fr';
  figure.plots.forEach((plot, i) => {
    const box = add(plots, 'div', undefined, 'plot');
    box.content = {plot, small, first: i % figure.columns === 0};
    watcher.observe(box);
  });
}

const sections = [];  // Each with the families and types that it is about.

for (const group of data.failures) {
  const parent = document.getElementById('failures');
  if (!parent.children.length) add(parent, 'h2', 'Failures');
  const element = add(parent, 'section', undefined, 'failure');
  add(element, 'h3', group.title + (group.when ? ', ' + group.when : ''));
  add(element, 'p', 'such as ' + group.example);
  for (const text of [group.message, group.command].filter(Boolean)) add(element, 'pre', text);
  sections.push({element, kinds: group.kinds});
}
if (data.more_failures) add(document.getElementById('failures'), 'p', `... and ${data.more_failures} more groups: ksweep show --all`);

for (const group of data.views) {
  const element = add(document.getElementById('views'), 'section', undefined, 'view');
  add(element, 'h2', group.title);
  const shown = group.winners.table.length - 1;
  add(element, 'h3', shown < group.problems ? `Winners of the ${shown} longest of ${group.problems} problems` : 'Winners');
  if (group.winners.common) add(element, 'p', 'All have ' + group.winners.common);
  addTable(add(element, 'div', undefined, 'scroll'), group.winners.table);
  const figures = add(element, 'div', undefined, 'figures');
  group.figures.forEach(figure => addFigure(figures, figure));
  sections.push({element, kinds: [group]});
}
if (data.timeline) addFigure(document.getElementById('timeline'), data.timeline);

function applyFilters() {
  const matches = kind => filters.every(name => ['', kind[name]].includes(document.getElementById(name).value));
  for (const {element, kinds} of sections) element.hidden = !kinds.some(matches);
}

for (const name of filters) {
  const select = document.getElementById(name);
  const values = new Set(sections.flatMap(section => section.kinds.map(kind => kind[name])).filter(Boolean));
  select.append(new Option('all', ''), ...[...values].sort().map(value => new Option(value, value)));
  select.addEventListener('change', applyFilters);
}
document.title = document.getElementById('title').textContent = 'ksweep: ' + data.title;
document.getElementById('summary').textContent = data.summary;
