// The labelling page. Offsets are code points, as everywhere in ragcaliper.
{
  const form = document.querySelector("#label");
  const answer = document.querySelector("#answer");
  const task = form ? JSON.parse(form.dataset.task) : {};
  const letters = [...(task.answer ?? "")];
  const steps = [...document.querySelectorAll(".step")];
  const grades = [...document.querySelectorAll("select[name=grades]")];
  let spans = task.spans;
  let cursor = -1;
  let seconds = 0;
  let saving = false;

  // Time on another tab is not time spent labelling.
  let shownAt = performance.now();
  const countTime = (wasVisible) => {
    if (wasVisible) seconds += (performance.now() - shownAt) / 1000;
    shownAt = performance.now();
  };
  document.addEventListener("visibilitychange", () => countTime(document.hidden));

  const overlap = (one, other) => one[0] < other[1] && other[0] < one[1];

  function drawAnswer() {
    const current = task.pieces[cursor] ?? [0, 0];
    const cuts = [...new Set([0, letters.length, ...current, ...spans.flat()])].sort((a, b) => a - b);
    answer.replaceChildren(...cuts.slice(1).map((end, at) => {
      const part = [cuts[at], end];
      const marked = spans.some((span) => overlap(span, part));
      const node = document.createElement(marked ? "mark" : "span");
      node.textContent = letters.slice(...part).join("");
      node.classList.toggle("fault", marked);
      node.classList.toggle("cursor", overlap(current, part));
      if (marked) node.addEventListener("click", () => toggle(part));
      return node;
    }));
  }

  function toggle(part) {
    const others = spans.filter((span) => !overlap(span, part));
    spans = others.length < spans.length ? others : [...spans, part];
    drawAnswer();
  }

  function markSelection() {
    const selection = getSelection();
    if (selection.isCollapsed || !answer.contains(selection.anchorNode)) return;
    const range = selection.getRangeAt(0);
    const offset = (node, at) => {
      const before = new Range();
      before.setStart(answer, 0);
      before.setEnd(node, at);
      return Math.min([...before.toString()].length, letters.length);
    };
    const part = [offset(range.startContainer, range.startOffset), offset(range.endContainer, range.endOffset)];
    if (part[0] < part[1]) spans = [...spans.filter((span) => !overlap(span, part)), part];
    selection.removeAllRanges();
    drawAnswer();
  }

  // An answer to a step either gives the verdict or opens the next step.
  function follow(choice) {
    const at = steps.indexOf(choice.closest(".step"));
    steps.slice(at + 1).forEach((step, later) => {
      step.hidden = later > 0 || Boolean(choice.dataset.verdict);
      step.querySelectorAll("input").forEach((input) => (input.checked = false));
    });
    form.elements.verdict.forEach((input) => (input.checked = input.value === choice.dataset.verdict));
  }

  function changed({ target }) {
    if (target.closest(".step")) follow(target);
    // What is written counts only under a verdict that asks for it.
    const verdicts = [...form.elements.verdict];
    const writing = verdicts.filter((input) => input.dataset.writes.split(" ").includes(target.name));
    if (writing.length && !writing.some((input) => input.checked)) writing[0].checked = true;
    if (grades.includes(target)) {
      target.blur();
      grades[grades.indexOf(target) + 1]?.focus();
    }
  }

  async function save(event) {
    event.preventDefault();
    if (saving) return;
    saving = true;
    countTime(true);
    const data = new FormData(form);
    const texts = ["verdict", "note", "question", "reference"].map((name) => [name, data.get(name) ?? ""]);
    const body = {
      ...Object.fromEntries(texts),
      item: task.item,
      action: event.submitter?.value || task.action,
      steps: [...form.querySelectorAll(".step :checked")].map((input) => input.value === "y"),
      grades: data.getAll("grades").filter(Boolean).map(Number),
      spans,
      seconds,
    };
    let problem = form.dataset.offline;
    try {
      const headers = { "content-type": "application/json" };
      const reply = await fetch(form.action, { method: "POST", headers, body: JSON.stringify(body) });
      if (reply.ok) return location.replace(form.dataset.next);
      const { detail } = await reply.json();
      problem = typeof detail === "string" ? detail : JSON.stringify(detail);
    } catch {
      // The form keeps everything, so saving can be tried again.
    }
    document.querySelector("#problem").textContent = problem;
    saving = false;
  }

  function actionFor(key, target) {
    if (key === "enter" && form && !target.matches("a, button")) return () => form.requestSubmit();
    if (key === "g" && grades.length) return () => grades[0].focus();
    if ((key === "y" || key === "n") && steps.length) {
      return () => steps.findLast((step) => !step.hidden).querySelector(`[value=${key}]`).click();
    }
    if (answer && key === " " && cursor >= 0) return () => toggle(task.pieces[cursor]);
    if (answer && (key === "arrowright" || key === "arrowleft")) {
      return () => {
        cursor = Math.max(0, Math.min(cursor + (key === "arrowright" ? 1 : -1), task.pieces.length - 1));
        drawAnswer();
      };
    }
    const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    return control && (() => (control.matches("textarea") ? control.focus() : control.click()));
  }

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const held = event.ctrlKey || event.metaKey;
    if (event.isComposing || event.altKey || (event.repeat && !key.startsWith("Arrow"))) return;
    if (key === "Escape") return target.blur();
    if ((held || target.matches("textarea, select")) && !(held && key === "Enter")) return;
    const action = actionFor(key.toLowerCase(), target);
    if (action) {
      event.preventDefault();
      action();
    }
  });
  form?.addEventListener("input", changed);
  form?.addEventListener("submit", save);
  if (answer) {
    document.addEventListener("mouseup", markSelection);
    drawAnswer();
  }
}
