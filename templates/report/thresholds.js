// The sliders. Counts and money are looked up in `outcomes`.
if (byId("outcomes")) {
  const outcomes = JSON.parse(byId("outcomes").textContent);
  const cents = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

  const sliders = ["score", "forest"].map((name) => {
    const input = byId(`${name}-slider`);
    const [values, places, labels] = ["values", "places", "labels"].map((name) => JSON.parse(input.dataset[name]));
    return {
      input,
      option: byId(`${name}-option`),
      places,
      get step() { return input.valueAsNumber; },
      get value() { return values[this.step]; },
      get place() { return places[this.step]; },
      get label() { return labels[this.step]; },
      get moved() { return input.value !== input.defaultValue; },
    };
  });
  const [score, forest] = sliders;

  const drawLine = ({ input, place, label }) => {
    const [shade, line, text] = input.closest("figure").querySelectorAll(".beyond, line.cut, .threshold");
    shade.setAttribute("width", `${100 - place}%`);
    for (const [mark, name] of [[shade, "x"], [line, "x1"], [line, "x2"]]) mark.setAttribute(name, `${place}%`);
    input.setAttribute("aria-valuetext", label);
    text.textContent = label;
  };

  const showMoney = (name, amounts) => {
    const card = document.querySelector(`[data-money=${name}]`);
    card.replaceChildren(card.firstChild, ...amounts.map((amount, at) => {
      const line = document.createElement("dd");
      line.className = amounts.length > 1 ? "key several" : "key";
      line.textContent = `${cents.format(amount)} ${outcomes.currencies[at]}`.trim();
      return line;
    }));
  };

  const update = () => {
    const outcome = outcomes.steps[score.step], total = outcome.flagged[forest.step];
    const moved = sliders.filter((slider) => slider.moved);
    sliders.forEach(drawLine);
    byId("now-flagged").textContent = grouped(total);
    byId("now-outside").textContent =
      `${grouped(outcome.outside)} outside the range, ${grouped(total - outcome.outside)} only rare`;
    showMoney("recorded", outcome.recorded.map((byStep) => byStep[forest.step]));
    showMoney("above", outcome.above);
    showMoney("below", outcome.below.map(Math.abs));
    for (const { option, value, moved } of sliders) {
      option.hidden = !moved;
      option.lastChild.textContent = value;
    }
    byId("moved").hidden = !moved.length;
    byId("instead").hidden = !score.moved;
    byId("as-run").hidden = moved.length > 0;
  };

  // Pressing or dragging on a histogram takes its slider to the nearest step.
  const pull = ({ input, places }, { currentTarget, clientX }) => {
    const frame = currentTarget.querySelector(".base").getBoundingClientRect();
    const distances = places.map((place) => Math.abs(frame.left + frame.width * place / 100 - clientX));
    input.value = distances.indexOf(Math.min(...distances));
    update();
  };

  for (const slider of outcomes.exact ? sliders : []) {
    const histogram = slider.input.closest("figure").querySelector("svg");
    slider.input.addEventListener("input", update);
    histogram.addEventListener("mousedown", (event) => pull(slider, event));
    histogram.addEventListener("mousemove", (event) => event.buttons === 1 && pull(slider, event));
  }
  byId("reset").addEventListener("click", () => {
    sliders.forEach(({ input }) => (input.value = input.defaultValue));
    update();
    score.input.focus();
  });
  byId("outcome").hidden = !outcomes.exact;
  update();
}
