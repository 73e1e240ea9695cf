// The error browser. It follows page.js in one script.
const { values, runs, spellings } = JSON.parse(document.getElementById("mistakes-data").textContent);
const form = document.querySelector("#errors form");
const filters = form.elements;

// A word is found however it was typed: in Kazakh, Russian or Latin letters.
const fold = (text) => text.normalize().toLowerCase().replace(/\p{L}/gu, (letter) => spellings[letter] ?? letter);
const folded = new Map();
const foldOnce = (text) => folded.get(text) ?? folded.set(text, fold(text)).get(text);
const SEARCHED = ["text", "answer", "firstAnswer", "id"];
const CHOICES = ["gold", "prediction", "status"];
const PAGE_SIZE = 20;
const NO_LABEL = "no label";
const labelText = (label) => (label === NO_LABEL ? `“${label}”` : String(label ?? NO_LABEL));
const sum = (counts) => counts.reduce((total, { count }) => total + count, 0);

const kinds = [];
function kindAt(index) {
  const [gold, label, status, domain, length, form] = values[index];
  return (kinds[index] ??= {
    gold: labelText(gold), prediction: labelText(label), status: status.replace("_", " "), domain, length, form,
  });
}

const everyRun = runs.map(({ counts, held, weighted }, index) => {
  const name = filters.run.options[index + 1].text;
  return {
    weighted,
    counts: counts.map(([kind, count]) => ({ kind: kindAt(kind), count })),
    held: held.map((fields) => {
      const [[id, text], , certainty, remark, answer, firstAnswer, opening, question] = fields.map((at) => values[at]);
      return { name, id, text, kind: kindAt(fields[1]), certainty, remark, answer, firstAnswer, opening, question };
    }),
  };
});
const chosenRuns = () => (filters.run.selectedIndex > 0 ? [everyRun[filters.run.selectedIndex - 1]] : everyRun);

function choose(select, value) {
  select.selectedIndex = Math.max(0, [...select.options].findIndex((option) => option.value === value));
}

// Only what the chosen run has, so never another task's labels.
function offerChoices() {
  const present = [...new Set(chosenRuns().flatMap((run) => run.counts.map(({ kind }) => kind)))];
  const options = (field) => [...new Set(present.map((kind) => kind[field]))].filter(Boolean)
    // "up to 20" and "over 200" go with the ranges between them.
    .sort((a, b) => byText(a.replace(/^(up to|over) /, ""), b.replace(/^(up to|over) /, "")))
    .map((value) => new Option(value, value));
  const before = [...CHOICES, "slice"].map((field) => [filters[field], filters[field].value]);
  for (const field of CHOICES) filters[field].replaceChildren(filters[field].options[0], ...options(field));
  for (const group of filters.slice.querySelectorAll("optgroup")) {
    group.replaceChildren(...options(group.dataset.kind));
    group.hidden = !group.children.length;
  }
  before.forEach(([select, value]) => choose(select, value));
}

function quoted(heading, text) {
  if (text === null) return null;
  return element("div", { className: "quoted" }, element("span", {}, heading), element("pre", {}, text));
}

function card(mistake) {
  const { opening, certainty, remark, kind } = mistake;
  const messages = opening.map(([role, content], at) =>
    quoted(role, values[content] + (at === opening.length - 1 ? mistake.question.join(mistake.text) : "")));
  return element("li", { tabIndex: -1 },
    element("p", { className: "review", lang: "kk", dir: "auto" }, mistake.text),
    element("p", { className: "labels" },
      element("span", { className: "tag gold" }, `gold: ${kind.gold}`),
      element("span", { className: kind.gold === kind.prediction ? "tag" : "tag wrong" },
        `predicted: ${kind.prediction}`, certainty && ` (${certainty})`),
      kind.status !== "ok" && element("span", { className: "tag" }, kind.status),
      element("span", { className: "note" },
        [mistake.name, kind.domain, kind.form, `id\u00a0${mistake.id}`].filter(Boolean).join(" · "))),
    quoted("First reply", mistake.firstAnswer),
    quoted("Reply", mistake.answer),
    remark && element("p", { className: "note remark" }, remark),
    messages.length && element("details", {}, element("summary", {}, "Prompt as sent"), ...messages));
}

// The counts are of all errors, held or not, so that they agree with the confusion matrix. Only a search can't be.
function describe(counts, held, found) {
  const counted = found ? found.map(({ kind }) => ({ kind, count: 1 })) : counts;
  const lucky = sum(counted.filter(({ kind }) => kind.gold === kind.prediction));
  const errors = sum(counted) - lucky;
  const also = lucky ? `, and ${number(lucky)} more had no label but came out right` : "";
  document.getElementById("matches").textContent =
    `${number(errors)} ${errors === 1 ? "error matches" : "errors match"}${also}.`;
  const notice = document.getElementById("sampled");
  notice.hidden = held.length === sum(counts);
  notice.firstElementChild.textContent =
    `${found ? "The search covers only" : "The page holds"} ${number(held.length)} of ${number(sum(counts))}`;
  document.getElementById("weighted")?.toggleAttribute("hidden", !chosenRuns().some((run) => run.weighted));
}

const list = document.getElementById("mistakes");
const more = document.getElementById("more");
let matches;

function showMore() {
  const cards = matches.slice(list.children.length, list.children.length + PAGE_SIZE).map(card);
  list.append(...cards);
  more.hidden = list.children.length === matches.length;
  return cards[0];
}

function refresh() {
  const sliceKind = filters.slice.selectedOptions[0].parentElement.dataset.kind;
  const wanted = [...CHOICES.map((field) => [field, filters[field].value]), [sliceKind, filters.slice.value]]
    .filter(([, value]) => value);
  const passing = (part) => chosenRuns()
    .flatMap((run) => run[part].filter(({ kind }) => wanted.every(([field, value]) => kind[field] === value)));
  const words = fold(filters.search.value).split(/\s+/).filter(Boolean);
  const holds = (mistake, word) => SEARCHED.some((field) => mistake[field] && foldOnce(mistake[field]).includes(word));
  const held = passing("held");
  matches = held.filter((mistake) => words.every((word) => holds(mistake, word)));
  describe(passing("counts"), held, words.length ? matches : null);
  list.replaceChildren();
  showMore();
}

// The filters stand in the address, so a reload or a bookmark keeps them.
function filtersChanged(event) {
  if (event.target === filters.run) offerChoices();
  refresh();
  const address = new URL(location);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", address);
}

function restoreFilters() {
  const saved = new URLSearchParams(location.search);
  choose(filters.run, saved.get("run"));
  offerChoices();
  for (const field of [...CHOICES, "slice"]) choose(filters[field], saved.get(field));
  filters.search.value = saved.get("search");
  refresh();
}

function linkProfiles() {
  const everyProfile = [...document.querySelectorAll(".profile")];
  for (const article of document.querySelectorAll("[data-profiles]")) {
    const picker = article.querySelector("select");
    const profiles = article.querySelectorAll(".profile");
    article.querySelector("a").addEventListener("click", () => {
      form.reset();
      filters.run.selectedIndex = 1 + everyProfile.indexOf(profiles[picker?.selectedIndex ?? 0]);
      filtersChanged({ target: filters.run });
    });
  }
}

form.addEventListener("input", filtersChanged);
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => showMore().focus());
restoreFilters();
linkProfiles();
