// Draws the report's charts, and again whenever the width or the colour scheme changes.

/**
 * @typedef {object} Moment
 * @property {number} time
 * @property {number} eden
 * @property {number} survivors
 * @property {number} old
 * @property {number} large
 * @property {number} metaspace
 * @property {number} pause
 */

(() => {
  const card = document.getElementById("charts");
  if (!card) return;
  /** @type {Moment[]} */
  const timeline = JSON.parse(card.dataset.timeline ?? "[]");
  const times = timeline.map((moment) => moment.time);
  const MEGABYTE = 1 << 20;

  /** The spaces from the top of the stack down, each with its colour. @type {[keyof Moment, string, string][]} */
  const SPACES = [
    ["eden", "Eden", "--series-1"],
    ["survivors", "Survivors", "--series-5"],
    ["old", "Old", "--series-0"],
    ["large", "Large objects", "--series-2"],
  ];

  /** @param {string} name */
  const colour = (name) => getComputedStyle(card).getPropertyValue(name);

  /** @param {number | null | undefined} value @param {string} unit */
  const amount = (value, unit) => (value == null ? "–" : `${Number(value.toPrecision(3))} ${unit}`);

  /** @param {number} seconds */
  const clock = (seconds) => {
    const span = times[times.length - 1] ?? 0;
    if (span > 7200) return amount(seconds / 3600, "h");
    return span > 300 ? amount(seconds / 60, "min") : amount(seconds, "s");
  };

  /**
   * @param {string} id
   * @param {number} height
   * @param {string} unit
   * @param {[uPlot.Series, (number | null)[]][]} series
   */
  function chart(id, height, unit, series) {
    const holder = document.getElementById(id);
    if (!holder) return [];
    const line = { stroke: colour("--line"), width: 1 };
    const axis = { stroke: colour("--dim"), font: `12px ${colour("font-family")}`, grid: line, ticks: line };
    /** @type {uPlot.Options} */
    const options = {
      width: holder.clientWidth,
      height,
      cursor: { y: false, points: { show: false }, sync: { key: "time" } },
      scales: { x: { time: false }, y: { range: (_chart, _least, most) => [0, most * 1.08 || 1] } },
      axes: [
        { ...axis, size: 32, space: 70, values: (_chart, ticks) => ticks.map(clock) },
        { ...axis, size: 66, space: 32, values: (_chart, ticks) => ticks.map((tick) => amount(tick, unit)) },
      ],
      series: [
        { label: "Time", value: (_chart, time) => (time == null ? "–" : clock(time)) },
        ...series.map(([style]) => ({ points: { show: false }, ...style })),
      ],
    };
    return [new uPlot(options, [times, ...series.map(([, values]) => values)], holder)];
  }

  /**
   * A series whose legend shows a field of the moment, whatever height it is drawn at.
   * @param {keyof Moment} key
   * @param {uPlot.Series} style
   * @param {(moment: Moment) => number} height
   * @returns {[uPlot.Series, number[]]}
   */
  const sizes = (key, style, height) => [
    { ...style, value: (_chart, _value, _series, at) => amount(at == null ? null : timeline[at][key] / MEGABYTE, "MB") },
    timeline.map((moment) => height(moment) / MEGABYTE),
  ];

  function draw() {
    const spaces = SPACES.map(([key, label, name], level) =>
      sizes(key, { label, fill: colour(name), stroke: colour(name), width: 0.01 }, (moment) =>
        SPACES.slice(level).reduce((sum, [below]) => sum + moment[below], 0),
      ),
    );
    const metaspace = { label: "Metaspace", stroke: colour("--text"), dash: [4, 4], width: 1 };
    /** @type {uPlot.Series} */
    const pauses = {
      label: "Pause",
      stroke: colour("--series-6"),
      fill: colour("--series-6"),
      paths: () => null,
      points: { show: true, size: 5, fill: colour("--series-6") },
      value: (_chart, value) => amount(value, "ms"),
    };
    return [
      ...chart("heap-chart", 250, "MB", [...spaces, sizes("metaspace", metaspace, (moment) => moment.metaspace)]),
      ...chart("pause-chart", 130, "ms", [[pauses, timeline.map((moment) => moment.pause * 1000 || null)]]),
    ];
  }

  let [charts, width] = [draw(), card.clientWidth];
  const redraw = () => {
    for (const old of charts) old.destroy();
    [charts, width] = [draw(), card.clientWidth];
  };
  addEventListener("resize", () => card.clientWidth === width || redraw());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
})();
